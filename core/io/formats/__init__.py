"""One reader for each mesh format. They know nothing of Blender's API, and raise `ValueError` with the cause."""
