"""First guesses at a match: from the network, from laying the shapes over each other, and from their spectra."""
