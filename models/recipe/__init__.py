"""Grows labelled shapes and trains the shipped weights on them: `python -m meshkin.models.recipe --help`."""
