"""What users can ask for. Light enough for a panel or `--help` to import."""
