"""Exact values of the vectors and functions that satisfy some facts and make some forms positive.

They are a dual point, found by one small SDP. To be read by a person, they are then rounded to vectors with as few
dimensions and digits as still do that.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
from flint import fmpq

from lyapcert.checker.ceiling import DualPoint
from lyapcert.checker.obligations import dense
from lyapcert.exact.ldl import squares
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.rounding import from_float
from lyapcert.exact.scalars import Scalar, Unsupported, enclose, sign, to_float, value_at
from lyapcert.model.forms import ATOM, UNIT, Fact, Form, Term
from lyapcert.sdp.backends import Array, Backend
from lyapcert.sdp.faces import interior
from lyapcert.sdp.lmi import SCALE
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.recognition import decimal
from lyapcert.sdp.rounding import Preference, exact_point, rounded
from lyapcert.tightness.dual_points import DualLmi, Unknowns, scale_times, value_at_point

DIGITS = 1, 2, 3, 4, 6, 9
ROUNDINGS = 1e-3, 1e-7, 1e-12, 1e-16
"""Relative tolerances for the first exact point, from the one that gives the shortest numbers."""
VANISHED = 1e-7
"""A function value that has shrunk to this share of its first size is zero, but for the solver's error."""


@dataclass(frozen=True)
class Values:
    """A dual point, with coordinates for its rows that give its inner products."""

    point: DualPoint
    vectors: Mapping[int, tuple[float, ...]]


@dataclass(frozen=True)
class Conditions:
    """At this time the facts hold, and the `positive` forms are positive. The constant 1 is 0 unless `with_unit`."""

    facts: Sequence[Fact]
    positive: Sequence[Form]
    time: fmpq
    with_unit: bool = False

    def hold_at(self, point: DualPoint) -> bool:
        """In exact arithmetic."""
        signs = [(self.sign_at(point, fact.form), fact.equality) for fact in self.facts]
        facts_hold = all(value == 0 if is_equality else value >= 0 for value, is_equality in signs)
        return facts_hold and all(self.sign_at(point, form) > 0 for form in self.positive)

    def sign_at(self, point: DualPoint, form: Form) -> int:
        """The exact sign of a form at the point and the time."""
        ball = enclose(value := form.at(point), self.time)
        return 1 if ball > 0 else -1 if ball < 0 else sign(_finite(value_at(value, self.time)))

    def frozen(self, form: Form) -> Form:
        """The form with its coefficients at the time. One that has no exact value there is rounded."""
        return Form().add({term: _near(x, self.time) for term, x in form.items() if self.with_unit or term != UNIT})

    def lmi(self, known: DualPoint | None = None, with_slack: bool = False) -> tuple[DualLmi, Unknowns]:
        """The positive forms are at least the scale, or the scale times their values at a point that is `known`.

        With `with_slack`, so are the facts.
        """
        problem = DualLmi()
        positive = [*map(self.frozen, self.positive), *([Form({UNIT: ONE})] if self.with_unit else [])]
        facts = [(self.frozen(fact.form), fact.equality) for fact in self.facts]
        point = problem.add_point([*positive, *(form for form, _ in facts)], with_unit=self.with_unit)
        for form, is_equality in facts:
            slack = form.at(known) if known and with_slack else ZERO
            (problem.zero if is_equality else problem.nonnegative)(value_at_point(point, form) - scale_times(slack))
        for form in positive:
            problem.nonnegative(value_at_point(point, form) - scale_times(form.at(known) if known else ONE))
        return problem, point


def _finite(value: Scalar | None) -> Scalar:
    if value is None:
        raise ZeroDivisionError("a coefficient has a pole at this time")
    return value


def _near(function: Scalar, time: fmpq) -> Scalar:
    try:
        return _finite(value_at(function, time))
    except Unsupported:
        return from_float(to_float(function, time))


def any_point(conditions: Conditions, backend: Backend) -> DualPoint | None:
    """An exact point that meets the conditions, with slack wherever it can have some. None proves nothing."""
    problem, _ = conditions.lmi()
    if (found := interior(problem.lmi(), backend)) is None:
        return None
    if not (solution := rounded(found.face.lmi, found.face.solved, found.numeric, found.margin.point, ROUNDINGS)):
        return None
    [point] = problem.read(solution)
    point = Form(point) / point.get(UNIT, ONE)
    return point if conditions.hold_at(point) else None


def greatest_value(conditions: Conditions, form: Form, backend: Backend) -> float:
    """About the greatest value of the form under conditions in which the constant 1 counts. 0 if none is found."""
    problem, point = conditions.lmi()
    problem.zero(value_at_point(point, Form({UNIT: ONE})) - scale_times())
    value = value_at_point(point, Form({term: x for term, x in conditions.frozen(form).items() if term in point}))
    found = interior(problem.lmi(), backend)
    return to_float(value.at((found and exact_point(found, Preference(-value))) or {}))


def readable(conditions: Conditions, known: DualPoint, backend: Backend) -> Iterator[Values]:
    """Values that meet the conditions, from the fewest dimensions and digits up. The last are those `known`."""
    rows = sorted(i for i, j in known if i == j)
    yield from (values for values in _roundings(conditions, known, rows, backend) if conditions.hold_at(values.point))
    columns = [
        [to_float(weight) ** 0.5 * to_float(x) for x in vector] for weight, vector in squares(dense(known, rows))
    ]
    yield Values(known, dict(zip(rows, zip(*columns, strict=True), strict=True)))


def _roundings(conditions: Conditions, known: DualPoint, rows: list[int], backend: Backend) -> Iterator[Values]:
    """Slack in the facts leaves room to round. Without it the rank is often lower, and the numbers round by luck."""
    solutions = [found for slack in (True, False) if (found := _least_trace(conditions, known, slack, backend))]
    lengths = np.array([to_float(known[row, row]) ** 0.5 for row in rows])
    for dim, solution in product(range(1, max(len(rows), 1) + 1), solutions):
        gram = np.array([[solution.get((min(i, j), max(i, j)), 0.0) for j in rows] for i in rows])
        balanced = _low_rank_factor(gram.reshape(len(rows), len(rows)) / np.outer(lengths, lengths), dim)
        atoms = {
            term: x
            for term, x in solution.items()
            if term[0] == ATOM and term in known and abs(x) > VANISHED * abs(to_float(known[term]))
        }
        for digits in DIGITS:
            is_visible = abs(balanced) > 10.0**-digits * abs(balanced).max(initial=0) / 2
            vectors = np.where(is_visible, balanced, 0) * lengths[:, None]
            # The values may be scaled at will, unless constants count. The first coordinate is made 1.
            unit = solution[UNIT] ** 0.5 if conditions.with_unit else next(iter(vectors[vectors != 0]), 1.0)
            scaled = {term: x / unit**2 for term, x in atoms.items()}
            yield _rounded(dict(zip(rows, vectors / unit, strict=True)), scaled, digits)


def _low_rank_factor(gram: Array, dim: int) -> Array:
    """Vectors of this dimension whose Gram matrix is nearest, turned so that the i-th has at most i coordinates."""
    weights, directions = np.linalg.eigh(gram)
    factor = (directions * np.sqrt(weights.clip(0)))[:, ::-1][:, :dim]
    return factor @ np.linalg.qr(factor.T).Q if len(gram) else factor


def _least_trace(conditions: Conditions, known: DualPoint, with_slack: bool, backend: Backend) -> dict[Term, float]:
    """A point in floats with the least trace, relative to the known one. Such a point tends to have a low rank."""
    problem, point = conditions.lmi(known, with_slack)
    numeric = Numeric(problem.lmi(), backend)
    diagonal = [term for term in known if term[0] == term[1]] or known
    cost = numeric.row({point[term]: ONE / abs(known[term]) for term in diagonal})
    solution = numeric.minimise(cost, np.zeros((0, len(cost))), numeric.row({SCALE: ONE}))
    return {} if solution is None else {term: float(numeric.row({key: ONE}) @ solution) for term, key in point.items()}


def _rounded(vectors: Mapping[int, Array], atoms: Mapping[Term, float], digits: int) -> Values:
    exact = {row: [decimal(x, digits) for x in vector] for row, vector in vectors.items()}
    point = {term: decimal(x, digits) for term, x in atoms.items()}
    for i, j in combinations_with_replacement(exact, 2):
        point[i, j] = sum((a * b for a, b in zip(exact[i], exact[j], strict=True)), ZERO)
    return Values(point, {row: tuple(map(to_float, vector)) for row, vector in exact.items()})
