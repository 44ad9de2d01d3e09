"""The product manifold filter and the assignment that it projects with."""
