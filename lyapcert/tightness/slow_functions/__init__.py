"""Families of slow functions. Each finds its slowest member from the coefficients of the dynamics."""
