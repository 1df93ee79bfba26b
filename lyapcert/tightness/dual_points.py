"""Dual points as the unknowns of an LMI.

A dual point gives a value to each inner product and function value, such that the inner products are those of some
vectors and every fact holds. Whatever is proved from the facts and from squares is then true at that point.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations_with_replacement, count

from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar, Unsupported
from lyapcert.model.forms import ATOM, UNIT, Fact, Form, Term
from lyapcert.sdp.lmi import SCALE, Lmi, LmiBuilder, Row

FAILURES = (Unsupported, ValueError, ArithmeticError)
"""How numbers that are too large, singular or not finite end a search without an answer."""

Unknowns = Mapping[Term, int]
"""An unknown dual point: the variable of the LMI that stands for each term."""


class DualLmi:
    """Collects unknown dual points, and linear conditions on them. The LMI is homogeneous, with a positive scale."""

    def __init__(self) -> None:
        self.points: list[Unknowns] = []
        self._builder, self._variables, self._blocks = LmiBuilder(), count(SCALE + 1), count()
        self.nonnegative(Combination({SCALE: ONE}))

    def add_point(
        self, forms: Iterable[Form], facts: Collection[Fact] = (), exempt: Collection[int] = (), with_unit: bool = False
    ) -> Unknowns:
        """A new point that satisfies the facts, with an unknown for each term that they and the forms read.

        The `exempt` rows need not be vectors. The constant 1 is an unknown too if `with_unit`, and otherwise is 0.
        """
        read = {term for form in (*forms, *(fact.form for fact in facts)) for term in form if with_unit or term != UNIT}
        rows = sorted({row for term in read if term[0] != ATOM for row in term if row not in exempt})
        gram, block = list(combinations_with_replacement(rows, 2)), next(self._blocks)
        point = {term: next(self._variables) for term in sorted({*read, *gram})}
        for i, j in gram:
            self._builder.add_entry(block, i, j, point[i, j], ONE)
        for fact in facts:
            (self.zero if fact.equality else self.nonnegative)(value_at_point(point, fact.form))
        self.points.append(point)
        return point

    def nonnegative(self, value: Combination) -> None:
        """Require value >= 0."""
        self._builder.nonnegative(Row(next(self._blocks), 0), value)

    def zero(self, value: Combination) -> None:
        """Require value = 0."""
        self._builder.zero(value)

    def lmi(self) -> Lmi:
        """All that has been required so far."""
        return self._builder.lmi()

    def read(self, solution: Mapping[int, Scalar]) -> list[dict[Term, Scalar]]:
        """The points at a solution of the LMI, in the order in which they were added."""
        return [{term: solution[key] for term, key in point.items() if key in solution} for point in self.points]


def value_at_point(point: Unknowns, form: Form) -> Combination:
    """The value of a form at an unknown point, as a combination of the LMI's variables."""
    return Combination({point[term]: factor for term, factor in form.items() if term != UNIT or UNIT in point})


def scale_times(factor: Scalar = ONE) -> Combination:
    """A constant of a homogeneous LMI."""
    return Combination().add({SCALE: factor})
