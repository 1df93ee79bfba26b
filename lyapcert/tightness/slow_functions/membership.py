"""Whether a concrete function belongs to its class, by the same facts that proofs use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq

from lyapcert.checker.obligations import blocks, dense, gram_entries
from lyapcert.exact.ldl import negative_direction
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.rounding import from_float, simplest_between
from lyapcert.exact.scalars import Scalar, to_float
from lyapcert.model.facts import OracleFacts
from lyapcert.model.forms import UNIT, Fact, Form, Label, Sample, Vector, constant, norm2, unit_vector
from lyapcert.model.oracles import Oracle
from lyapcert.model.properties.base import Interval, Wording
from lyapcert.model.properties.user import UserClass
from lyapcert.model.sentences import NOUGHT
from lyapcert.sdp.backends import Array
from lyapcert.tightness.slow_functions.functions import SlowFunction

ROUNDING = 1e-10
"""By how much of its terms' size a fact may fail at a function that is evaluated in floats."""
_UNNAMED = Label("", NOUGHT)
_ORTHONORMAL = {UNIT: ONE, (0, 0): ONE, (1, 1): ONE}


def _facts_at(oracle: Oracle, samples: Sequence[Sample]) -> Iterator[Fact]:
    probe = Oracle(oracle.name, oracle.properties, oracle.calls)
    probe.samples = [Sample(_UNNAMED, Vector(), Vector(), Form() if oracle.is_function else None), *samples]
    return OracleFacts(probe, Wording(oracle.name, oracle.is_function, NOUGHT, (NOUGHT, NOUGHT)), {}).linear()


def admits_at(oracle: Oracle, function: SlowFunction, points: Array) -> bool:
    """The facts hold between these points of the line or the plane."""

    def exact(coordinates: Array) -> Vector:
        return Vector().add(dict(enumerate(map(from_float, coordinates.tolist()))))

    values, gradients = function.value(points), function.gradient(points)
    samples = [
        Sample(
            _UNNAMED, exact(point), exact(gradient), constant(from_float(float(value))) if oracle.is_function else None
        )
        for point, gradient, value in zip(points, gradients, values, strict=True)
    ]
    for pair in zip(samples, samples[1:] or samples, strict=False):
        # Rounding is relative to the terms before they cancel, which a slight change of the gradients shows.
        bent = [Sample(_UNNAMED, p.point, Vector(p.gradient or {}) * fmpq(1001, 1000), p.value) for p in pair]
        for fact, other in zip(_facts_at(oracle, pair), _facts_at(oracle, bent), strict=True):
            value = to_float(fact.form.at(_ORTHONORMAL))
            size = sum(abs(to_float(x)) for x in (*fact.form.values(), *((fact.form - other.form) * 1000).values()))
            if (-abs(value) if fact.equality else value) < -ROUNDING * size:
                return False
    return True


def admits_curvature(oracle: Oracle, curvature: Scalar) -> bool:
    """The facts hold at all points of curvature |x|^2/2, exactly."""
    points = unit_vector(0), unit_vector(1)
    samples = [
        Sample(_UNNAMED, x, x * curvature, norm2(x) * (curvature / 2) if oracle.is_function else None) for x in points
    ]
    for fact in _facts_at(oracle, samples):
        entries = gram_entries(fact.form)
        if (fact.equality and entries) or any(negative_direction(dense(entries, rows)) for rows in blocks(entries)):
            return False
    return True


def is_custom(oracle: Oracle) -> bool:
    return any(isinstance(known, UserClass) for known in oracle.properties)


def curvatures_of(oracle: Oracle) -> Interval | None:
    """The range of the quadratics in the class. That of a user's class is found by bisection on its inequalities."""
    if not is_custom(oracle):
        return oracle.quadratics
    if any(known.quadratics() is None for known in oracle.properties if not isinstance(known, UserClass)):
        return None
    constants = [abs(value) for p in oracle.properties for value in p.values if value]
    grid = sorted({ZERO, *(fmpq(10) ** power for power in range(-15, 16, 3)), *constants, *(1 / x for x in constants)})
    inside = [index for index, curvature in enumerate(grid) if admits_curvature(oracle, curvature)]
    if not inside:
        return None
    first, last = inside[0], inside[-1]
    return (
        _edge(oracle, grid[first], grid[first - 1]) if first else ZERO,
        _edge(oracle, grid[last], grid[last + 1]) if last + 1 < len(grid) else None,
    )


def _edge(oracle: Oracle, inside: Scalar, outside: Scalar) -> Scalar:
    if not admits_curvature(oracle, inside + (outside - inside) / 2**60):
        return inside
    for _ in range(45):
        middle = from_float(to_float(inside + outside) / 2)
        inside, outside = (middle, outside) if admits_curvature(oracle, middle) else (inside, middle)
    simplest = simplest_between(*sorted((inside, outside)))
    return simplest if admits_curvature(oracle, simplest) else inside


def turns_of(oracle: Oracle) -> Array:
    """Rows (a, b, c, d): slope x + turn Jx is in the operator's class if a + b slope + c slope^2 + d turn^2 >= 0."""
    facts = _facts_at(oracle, [Sample(_UNNAMED, unit_vector(0), unit_vector(1), None)])
    rows = [[to_float(fact.form.get(term, ZERO)) for term in ((0, 0), (0, 1), (1, 1), (1, 1))] for fact in facts]
    return np.array(rows).reshape(-1, 4)
