"""The product manifold filter (Vestner et al. 2017), and the assignments that it projects with."""
