"""Writes results as JSON, CSV and HTML."""
