"""The `meshkin` command."""
