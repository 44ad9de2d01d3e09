"""Fine-tuning the descriptor network. The only part of the core that needs torch."""
