"""Geometry processing that knows nothing of characters."""
