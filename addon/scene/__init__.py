"""Read and write each kind of Blender's data, as arrays."""
