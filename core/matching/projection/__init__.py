"""From a registration to a point on the source for every target vertex."""
