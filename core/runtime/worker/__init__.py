"""Long work in a process of its own, so that Blender's window stays alive and a crash loses nothing."""
