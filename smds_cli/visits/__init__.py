"""Turns stored facts into people's sessions, and selects among them."""
