"""Bones."""
