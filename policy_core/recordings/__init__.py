"""Reads recordings, ours and other people's, for replay, export and fine-tuning."""
