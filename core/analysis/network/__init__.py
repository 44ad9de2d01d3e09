"""The descriptor network, and its weights."""
