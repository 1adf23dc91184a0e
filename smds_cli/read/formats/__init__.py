"""Compiles each log format into a layout for the scanner."""
