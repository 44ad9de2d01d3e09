"""FMNet: the descriptor network, the functional map layer and the soft correspondence."""
