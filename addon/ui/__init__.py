"""What the user sees: the panel and the side-by-side view."""
