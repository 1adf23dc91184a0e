"""SMDS (Marascu and Masseglia): clustering, alignment, the pattern tree, and journeys."""
