"""The synthetic data set: heaps of objects, their pictures, and grasps tried on them."""
