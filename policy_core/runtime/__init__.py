"""Runs a trained policy, with torch or with ONNX Runtime."""
