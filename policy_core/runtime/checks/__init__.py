"""Names a wrong unit, frame, axis convention or intrinsics in a policy's input."""
