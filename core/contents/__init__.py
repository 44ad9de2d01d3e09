"""What a mesh holds besides one character: a base under it, or other characters."""
