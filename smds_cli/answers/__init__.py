"""Pure functions from sessions and settings to results."""
