"""Finds which bytes of the logs are new, and appends their facts to the store."""
