"""The conditions on the dual points of a ceiling, as an LMI.

The points are S (slow), R (rest) and C (classical). S satisfies all facts, R those about the present, and C none.
The measure is nonnegative at S and at R. For each piece W of V, with the contraction r,

    A(W)(S) - change of W(S) = next(W(R) + W(C) - r W(S)).

With constant points the change is zero, and this is a pencil in r.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lyapcert.checker.ceiling import DualPoints, unbounded_rows
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar
from lyapcert.model.forms import ATOM, Fact, Form
from lyapcert.model.system import System
from lyapcert.sdp.lmi import Lmi, times_rate
from lyapcert.tightness.dual_points import DualLmi, Unknowns, scale_times, value_at_point


class Dual:
    """The three unknown points. `conditions` holds all that does not involve time, and so not the equation above."""

    def __init__(self, system: System, pieces: Sequence[Form]) -> None:
        self.system, self.pieces, self.conditions = system, pieces, DualLmi()
        self.motions = [system.generator(piece) for piece in pieces]
        self.slow = self._point([system.measure, *pieces, *self.motions], system.facts)
        self.rest = self._point([system.measure, *pieces], system.present_facts)
        self.classical = self.conditions.add_point(pieces if system.problem.psd else ())
        for term, variable in self.classical.items():
            if term[0] == ATOM:
                self.conditions.nonnegative(Combination({variable: ONE}))
        self.slow_measure = value_at_point(self.slow, system.measure)
        self.rest_measure = value_at_point(self.rest, system.measure)
        self.conditions.nonnegative(self.slow_measure)
        self.conditions.nonnegative(self.rest_measure)

    def _point(self, forms: list[Form], facts: Mapping[str, Fact]) -> Unknowns:
        return self.conditions.add_point(forms, facts.values(), unbounded_rows(self.system, forms, facts.values()))

    def surplus(self, piece: Form) -> Combination:
        """W(R) + W(C): by how much the piece may decay more slowly than the rate."""
        return value_at_point(self.rest, piece).add(value_at_point(self.classical, piece) if self.classical else {})

    def pencil(self, rate: Scalar, measure: Combination) -> Lmi:
        """The pencil in s that is solvable where constant points give the ceiling rate - s.

        `measure` is `slow_measure` or `rest_measure`. One of them must be positive, and this one is made so.
        """
        lmi = self.conditions.lmi()
        equalities = [*lmi.equalities, measure - scale_times()]
        for piece, motion in zip(self.pieces, self.motions, strict=True):
            value = value_at_point(self.slow, piece)
            balance = value_at_point(self.slow, motion) + value * rate - self.surplus(piece)
            equalities.append(balance.add({times_rate(variable): -factor for variable, factor in value.items()}))
        return Lmi(lmi.entries, [equality for equality in equalities if equality])

    def points(self, solution: Mapping[int, Scalar]) -> DualPoints:
        """The three points at a solution."""
        return DualPoints(*self.conditions.read(solution))
