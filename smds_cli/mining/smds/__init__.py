"""SMDS (Marascu and Masseglia): clustering, alignment and the pattern tree."""
