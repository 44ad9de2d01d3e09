"""Vertex groups."""
