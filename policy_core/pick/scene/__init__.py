"""The scene stage: fused depth without the arm, the table, and the calibration offset."""
