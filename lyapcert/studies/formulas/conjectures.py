"""A formula for the rate that has no proof, and the test at sample points that it must pass to be reported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lyapcert.exact.scalars import to_float, tree
from lyapcert.exact.sympy_text import piecewise_text
from lyapcert.model.decays import DecayName
from lyapcert.studies.formulas.local import SamplePoint, Values
from lyapcert.studies.formulas.pieces import Piece, PieceSearch

_AGREEMENT = 1e-3
"""An estimate of a rate is good to about this share, and a wrong formula misses by far more somewhere."""


@dataclass(frozen=True)
class Conjecture:
    """A formula, as SymPy reads it, that matches the best rate at sample points of the range. It is not proved."""

    rate_text: str
    decay: DecayName | None
    samples: int
    obstacle: str

    def __str__(self) -> str:
        return (
            f"Conjecture: {self.decay} rate {self.rate_text}. It matches the best rate found at {self.samples} sample "
            f"points, but is not proved: {self.obstacle}."
        )


def conjecture(
    pieces: Sequence[Piece],
    search: PieceSearch,
    uncovered: Sequence[Values],
    best_rate: Callable[[Values], float],
    obstacle: str,
) -> Conjecture | None:
    """The rates of the pieces and, for the rest, that of the search, if it is the best at each uncovered point.

    A formula that was found on a boundary serves only if nothing but boundaries is left, and the other way round.
    """
    if search.rate is None or bool(uncovered) == bool(search.part.equations):
        return None
    for values in uncovered:
        try:
            guess = to_float(SamplePoint(search.local, values)(search.rate))
        except ArithmeticError:
            return None
        if not abs(best_rate(values) - guess) < _AGREEMENT * guess:
            return None
    region = search.part.region
    cases = [([(c.left, c.sign, c.right) for c in piece.conditions(region)], piece.rate(region)) for piece in pieces]
    formula = piecewise_text([*cases, ([], tree(search.rate))])
    return Conjecture(formula, search.sample.claim.decay, len(uncovered) or 1, obstacle)
