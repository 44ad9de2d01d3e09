"""The mathematics of carrying data through a match."""
