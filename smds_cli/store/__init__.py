"""Keeps requests, read positions and finished work in one SQLite file."""
