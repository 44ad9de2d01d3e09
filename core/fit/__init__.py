"""From matched cells to a surface point for every vertex."""
