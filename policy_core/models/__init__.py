"""CGGT's networks in torch: maskers, encoders and keypoints."""
