"""UV maps and their seams."""
