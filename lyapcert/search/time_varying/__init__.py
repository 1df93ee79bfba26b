"""The search for a V whose coefficients depend on time."""
