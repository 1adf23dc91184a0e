"""Answers counted exactly over sessions: paths, changes and the site overview."""
