"""Chromium and real crawlers visit a shop through nginx, and its own script says what was seen."""
