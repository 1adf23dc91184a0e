"""Turns stored requests into people's sessions."""
