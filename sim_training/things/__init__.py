"""Things to pick and things in the way: generated shapes, and users' mesh files."""
