"""What the user sees and clicks: operators, panels and the side-by-side view."""
