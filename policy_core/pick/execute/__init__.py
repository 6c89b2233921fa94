"""The execute stage: the learned actor, within rules that hold whatever it has learned."""
