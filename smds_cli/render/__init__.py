"""Writes results as JSON, CSV, Parquet and HTML."""
