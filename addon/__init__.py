"""The Blender side: reads a scene into arrays, writes arrays back, and draws the panel."""
