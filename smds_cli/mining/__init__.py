"""The miners, on integer arrays."""
