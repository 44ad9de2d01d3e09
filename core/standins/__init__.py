"""Meshes that go through the pipeline in place of one that is too dense, or flat."""
