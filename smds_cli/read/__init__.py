"""Turns the bytes of logs and event tables into facts."""
