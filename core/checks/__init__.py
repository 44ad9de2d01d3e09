"""Step 4: try the result."""
