"""Open and save whole scenes, for batch work."""
