"""Algorithm 1 and what it needs: replay, augmentation, collection, and the run on disk."""
