"""Fine-tuning on what a real arm recorded, beside simulated episodes."""
