"""The parts of the manual that are made from the code. `make docs` runs them."""
