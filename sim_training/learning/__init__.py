"""What every method learns with: episodes, replay, batches, a critic and gradient steps."""
