"""The fastest decay that the quadratics of the class allow, from the eigenvalues with the coefficients frozen in time.

If the slowest eigenvalue is like c t^-g with g < 1, the coefficients change too slowly to matter, and solutions decay
like exp(-c t^(1 - g)/(1 - g)). For g >= 1 they do matter, and frozen eigenvalues tell nothing.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from flint import fmpq

from lyapcert.exact.linear import ZERO
from lyapcert.exact.scalars import enclose, precision
from lyapcert.model.system import System
from lyapcert.search.linearised import Quadratic, extreme_quadratics
from lyapcert.search.time_varying.exponents import ExponentLattice

_LATE_BITS = 160
"""Coefficients are frozen at t = 2^160 and at its square, where even a term smaller by t^-0.1 is down to 1e-5."""
_PRECISION = 16 * _LATE_BITS
"""The slowest eigenvalue is then tiny beside entries that are powers of t, and multiple ones lose more bits."""
_MOST_TERMS = 3
"""An eigenvalue is a product or quotient of a few coefficients, so g is a sum of as many exponents."""
_SLOPE_ERROR = 0.02
"""A measured exponent that is farther than this from the lattice is taken for no power law."""


class Contraction(NamedTuple):
    """The contraction limit * t^-exponent. The limit is None if it is unknown, and negative if solutions grow."""

    exponent: fmpq
    limit: float | None

    @property
    def grows(self) -> bool:
        """Whether solutions on some quadratic grow."""
        return self.limit is not None and self.limit < 0


def frozen_contraction(system: System, lattice: ExponentLattice) -> Contraction | None:
    """The contraction on the slowest extreme quadratic, if its exponent is below 1."""
    found = [_on_quadratic(quadratic, lattice) for quadratic in extreme_quadratics(system)]
    if not found:
        return Contraction(ZERO, None)
    known = [contraction for contraction in found if contraction]
    if growing := [contraction for contraction in known if contraction.grows]:
        return growing[0]
    return max(known, key=lambda one: (one.exponent, -(one.limit or 0))) if len(known) == len(found) else None


def _on_quadratic(quadratic: Quadratic, lattice: ExponentLattice) -> Contraction | None:
    late = fmpq(2) ** _LATE_BITS
    with precision(_PRECISION):
        first, second = quadratic.rate_at(late), quadratic.rate_at(late * late)
        if not first * second > 0:
            return None
        slope = float((first / second).log()) / (_LATE_BITS * math.log(2))
        exponent = min(lattice.sums(_MOST_TERMS), key=lambda candidate: abs(float(candidate) - slope))
        if exponent >= 1 or abs(float(exponent) - slope) > _SLOPE_ERROR:
            return None
        return Contraction(exponent, float(second * enclose(late * late) ** enclose(exponent)))
