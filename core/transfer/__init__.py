"""Step 3: solve for each kind of data on the target, through the match. `job` is the top."""
