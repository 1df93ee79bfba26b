"""Small, readable values of the vectors and functions that satisfy some facts and make some forms positive."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
from flint import fmpq

from lyapcert.checker.obligations import dense
from lyapcert.exact.ldl import squares
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.rounding import from_float
from lyapcert.exact.scalars import Scalar, Unsupported, enclose, sign, to_float, value_at
from lyapcert.model.forms import ATOM, UNIT, Fact, Form, Term
from lyapcert.sdp.backends import Array, Backend
from lyapcert.sdp.guessing import decimal
from lyapcert.sdp.lmi import SCALE
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.points import Preference, exact_point, interior, rounded
from lyapcert.tightness.dual_points import ScenarioLmi, value_in

_DIGITS = (1, 2, 3, 4, 6, 9)
_TOLERANCES = (1e-3, 1e-7, 1e-12, 1e-16)


@dataclass(frozen=True)
class Witness:
    scenario: Mapping[Term, Scalar]
    """The exact inner products and values."""
    vectors: Mapping[int, tuple[float, ...]]
    """Coordinates of the rows, which give those inner products."""


@dataclass(frozen=True)
class Wanted:
    """At this time the facts hold and the `positive` forms are positive. Constants count only with `unit`."""

    facts: Sequence[Fact]
    positive: Sequence[Form]
    time: fmpq
    unit: bool = False

    def holds(self, scenario: Mapping[Term, Scalar]) -> bool:
        """In exact arithmetic."""
        signs = [(_sign_at(fact.form.at(scenario), self.time), fact.equality) for fact in self.facts]
        return all(value == 0 if equality else value >= 0 for value, equality in signs) and all(
            _sign_at(form.at(scenario), self.time) > 0 for form in self.positive
        )

    def frozen(self, form: Form) -> Form:
        return Form().add(
            {term: _near(factor, self.time) for term, factor in form.items() if self.unit or term != UNIT}
        )

    def lmi(
        self, inside: Mapping[Term, Scalar] | None = None, slack: bool = False
    ) -> tuple[ScenarioLmi, dict[Term, int]]:
        """The positive forms, and with `slack` the facts, are at least the scale times their values `inside`."""
        problem = ScenarioLmi()
        positive = [*map(self.frozen, self.positive), *([Form({UNIT: ONE})] if self.unit else [])]
        facts = [(self.frozen(fact.form), fact.equality) for fact in self.facts]
        scenario = problem.add([*positive, *(form for form, _ in facts)], (), unit=self.unit)
        for form, equality in facts:
            room = Combination().add({SCALE: form.at(inside or {})} if slack else {})
            (problem.zero if equality else problem.nonnegative)(value_in(scenario, form) - room)
        for form in positive:
            size = form.at(inside) if inside else ONE
            problem.nonnegative(value_in(scenario, form) - Combination({SCALE: size}))
        return problem, scenario


def _near(function: Scalar, time: fmpq) -> Scalar:
    try:
        return value_at(function, time)
    except Unsupported:
        return from_float(to_float(function, time))


def _finite(value: Scalar | None) -> Scalar:
    if value is None:
        raise Unsupported("the equations are singular at this time")
    return value


def _sign_at(function: Scalar, time: fmpq) -> int:
    ball = enclose(function, time)
    return 1 if ball > 0 else -1 if ball < 0 else sign(_finite(value_at(function, time)))


def scenario_of(wanted: Wanted, backend: Backend) -> dict[Term, Scalar] | None:
    """Any exact scenario that is wanted. None proves nothing."""
    problem, _ = wanted.lmi()
    if (found := interior(problem.lmi, backend)) is None:
        return None
    if not (point := rounded(found.face.lmi, found.face.solved, found.numeric, found.margin.point, _TOLERANCES)):
        return None
    [scenario] = problem.read(point)
    scenario = Form(scenario) / scenario.get(UNIT, ONE)
    return scenario if wanted.holds(scenario) else None


def greatest(wanted: Wanted, form: Form, backend: Backend) -> float:
    """About the greatest value of the form in a wanted scenario whose constants count; 0 if none is found."""
    problem, scenario = wanted.lmi()
    problem.positive(value_in(scenario, Form({UNIT: ONE})))
    value = value_in(scenario, Form({term: x for term, x in wanted.frozen(form).items() if term in scenario}))
    found = interior(problem.lmi, backend)
    return to_float(value.at((found and exact_point(found, Preference(-value))) or {}))


def readable(wanted: Wanted, inside: Mapping[Term, Scalar], backend: Backend) -> Witness:
    """A wanted scenario with few dimensions and digits, or else this one."""
    rows = sorted(i for i, j in inside if i == j)
    for candidate in _roundings(wanted, inside, rows, backend):
        if wanted.holds(candidate.scenario):
            return candidate
    terms = squares(dense(inside, rows))
    columns = [[to_float(weight) ** 0.5 * to_float(x) for x in vector] for weight, vector in terms]
    return Witness(inside, dict(zip(rows, zip(*columns, strict=True), strict=True)))


def _roundings(wanted: Wanted, inside: Mapping[Term, Scalar], rows: list[int], backend: Backend) -> Iterator[Witness]:
    """Slack in the facts leaves room to round. Without it the rank is often lower, and the numbers round by luck."""
    solutions = [values for slack in (True, False) if (values := _least_trace(wanted, inside, slack, backend))]
    lengths = np.array([to_float(inside[row, row]) ** 0.5 for row in rows])
    for dim, values in product(range(1, max(len(rows), 1) + 1), solutions):
        gram = np.array(dense(values, rows), float).reshape(len(rows), len(rows)) / np.outer(lengths, lengths)
        weights, directions = np.linalg.eigh(gram)
        factor = (directions * np.sqrt(weights.clip(0)))[:, ::-1][:, :dim]
        turned = factor @ np.linalg.qr(factor.T).Q if rows else factor
        for digits in _DIGITS:
            kept = np.where(abs(turned) > 10.0**-digits * abs(turned).max(initial=0) / 2, turned, 0) * lengths[:, None]
            first = values[UNIT] ** 0.5 if wanted.unit else next(iter(kept[kept != 0]), 1.0)
            atoms = {
                term: x / first**2
                for term, x in values.items()
                if term[0] == ATOM and term in inside and abs(x) > 1e-7 * abs(to_float(inside[term]))
            }
            yield _rounded(dict(zip(rows, kept / first, strict=True)), atoms, digits)


def _least_trace(wanted: Wanted, inside: Mapping[Term, Scalar], slack: bool, backend: Backend) -> dict[Term, float]:
    """The least trace tends to have a low rank."""
    problem, keys = wanted.lmi(inside, slack)
    numeric = Numeric(problem.lmi, backend)
    diagonal = [term for term in inside if term[0] == term[1]] or inside
    cost = numeric.row({keys[term]: ONE / abs(inside[term]) for term in diagonal})
    point = numeric.minimise(cost, np.zeros((0, len(cost))), numeric.row({SCALE: ONE}))
    return {} if point is None else {term: float(numeric.row({key: ONE}) @ point) for term, key in keys.items()}


def _rounded(vectors: Mapping[int, Array], atoms: Mapping[Term, float], digits: int) -> Witness:
    exact = {row: [decimal(x, digits) for x in vector] for row, vector in vectors.items()}
    scenario = {term: decimal(x, digits) for term, x in atoms.items()}
    for i, j in combinations_with_replacement(exact, 2):
        scenario[i, j] = sum((a * b for a, b in zip(exact[i], exact[j], strict=True)), ZERO)
    return Witness(scenario, {row: tuple(map(to_float, vector)) for row, vector in exact.items()})
