"""The search for exponential and geometric rates, with constant coefficients in V."""
