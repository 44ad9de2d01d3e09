"""Meshkin."""
