"""What a button or a script calls."""
