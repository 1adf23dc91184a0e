"""Turns log files into columns of requests."""
