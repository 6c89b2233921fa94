"""The segment stage: a mask for every object, and what each mask holds."""
