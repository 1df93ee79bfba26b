"""The variables of the polynomials that formulas are made of, and the limits on their size.

In order, they are four square roots, one power of the time, the time, and then the parameters.
"""

from lyapcert.exact.budget import Unsupported

POWER, CLOCK = 4, 5
"""The indices of the power of time and of the time. Each square root triples the cases in the proof of a sign."""

MAX_TERMS = 20_000  # of a formula, and of a product before it is collected
MAX_DEGREE = 100  # far past what a cylindrical decomposition can finish


def limit_formula(terms: int = 0, degree: int = 0) -> None:
    """Refuse a formula of this size, before it is computed."""
    if terms > MAX_TERMS or degree > MAX_DEGREE:
        raise Unsupported(f"a formula is too large: the limits are {MAX_TERMS} terms and degree {MAX_DEGREE}")
