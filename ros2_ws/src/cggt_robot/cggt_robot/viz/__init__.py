"""What RViz, the overlay and the live view draw."""
