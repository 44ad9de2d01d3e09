"""Shape keys."""
