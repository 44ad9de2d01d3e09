"""Arrays in, arrays out. Nothing here imports bpy, and only `learning` needs torch."""
