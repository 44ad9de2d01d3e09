"""FMNet (Litany et al. 2017): the functional map and its soft correspondence."""
