"""The scene stage: fused depth, the table's height and the calibration offset."""
