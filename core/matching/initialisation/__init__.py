"""Features to start a map from: the network's, a rigid alignment's, the spectra's and the landmarks'."""
