"""Training the descriptor network. The only part of the core that needs torch."""
