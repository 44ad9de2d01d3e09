"""Step 2: find, for each target vertex, its point on the source. `pipeline` is the top."""
