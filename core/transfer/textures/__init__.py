"""Images, baked into the target's UVs."""
