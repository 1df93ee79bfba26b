"""The tolerances that several steps share. None of them can make a theorem false: they only steer the search."""

SOLVER_ERROR = 1e-9
"""What a solver is asked for on balanced data. Interior-point methods in doubles seldom deliver more."""

NOISE_LEVEL = 30 * SOLVER_ERROR
"""A margin this small may be the solver's error."""

ROUGH = 0.2
"""The relative accuracy of a solve that only has to show a sign, or to find a point well inside."""

RATE_ACCURACY = 2e-9
"""How far a rate may stay below its supremum, relatively. Where that is not attained, V grows as its inverse."""

RECENTRING_FLOOR = 1e-6
"""Recentring treats smaller eigenvalues as this large, since the solver knows them to few digits."""

CLEARLY_NEGATIVE = -1e-6
"""A margin below this is no zero that the solver missed, so the LMI is taken to have no solution."""
