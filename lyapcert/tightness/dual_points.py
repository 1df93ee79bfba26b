"""Scenarios as the unknowns of an LMI: the dual side of a proof."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations_with_replacement

from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar, Unsupported
from lyapcert.model.forms import ATOM, UNIT, Fact, Form, Term
from lyapcert.sdp.lmi import SCALE, Lmi

FAILURES = (Unsupported, ValueError, ArithmeticError)
"""How numbers that are too large, singular or not finite end a search without an answer."""
_STRIDE = 100
"""More than a problem has rows."""


class ScenarioLmi:
    """Grows one LMI. Its scale is positive, and each scenario in it has a Gram matrix and satisfies its facts."""

    def __init__(self) -> None:
        self.lmi = Lmi()
        self.scenarios: list[dict[Term, int]] = []
        self._variables = self._rows = 0
        self.nonnegative(Combination({SCALE: ONE}))

    def add(
        self, forms: Iterable[Form], facts: Collection[Fact], exempt: Collection[int] = (), unit: bool = False
    ) -> dict[Term, int]:
        """A new scenario, as the variable of each term that the forms and facts read. Exempt rows need no vectors.

        The constant 1 is a variable too if `unit` says so, and otherwise counts for nothing.
        """
        read = {term for form in (*forms, *(fact.form for fact in facts)) for term in form if unit or term != UNIT}
        rows = sorted({row for term in read if term[0] != ATOM for row in term if row not in exempt})
        gram = list(combinations_with_replacement(rows, 2))
        scenario = {term: index for index, term in enumerate(sorted({*read, *gram}), self._variables + 1)}
        for i, j in gram:
            self.lmi.entries[self._rows + i, self._rows + j] = Combination({scenario[i, j]: ONE})
        self._variables, self._rows = self._variables + len(scenario), self._rows + _STRIDE
        self.scenarios.append(scenario)
        for fact in facts:
            (self.zero if fact.equality else self.nonnegative)(value_in(scenario, fact.form))
        return scenario

    def nonnegative(self, value: Combination) -> None:
        if value:
            self.lmi.entries[self._rows, self._rows] = value
            self._rows += 1

    def zero(self, value: Combination) -> None:
        if value:
            self.lmi.equalities.append(value)

    def positive(self, value: Combination) -> None:
        self.zero(value - Combination({SCALE: ONE}))

    def read(self, point: Mapping[int, Scalar]) -> list[dict[Term, Scalar]]:
        return [{term: point[key] for term, key in scenario.items() if key in point} for scenario in self.scenarios]


def value_in(scenario: Mapping[Term, int], form: Form) -> Combination:
    return Combination({scenario[term]: factor for term, factor in form.items() if term != UNIT or UNIT in scenario})
