"""Poses and clips."""
