"""Step 1: understand each mesh on its own."""
