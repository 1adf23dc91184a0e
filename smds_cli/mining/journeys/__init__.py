"""Journeys: proposed by clusters, chosen by what they explain, and counted exactly."""
