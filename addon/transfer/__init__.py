"""A transfer in a scene: `plan` reads it, the core solves it, and `write` writes it."""
