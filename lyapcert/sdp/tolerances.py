"""The tolerances that several steps share."""

NOISE_LEVEL = 3e-8
"""A margin this small may be the solver's error."""
