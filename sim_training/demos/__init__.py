"""Demonstrations that robosuite or robomimic recorded, replayed in our simulator."""
