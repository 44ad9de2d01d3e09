"""Deform the target's outer surface onto the source's."""
