"""Which simple functions a class holds: quadratics, rotations, and powers of the norm. All is read from its facts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
from flint import fmpq

from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.rounding import from_float, simplest_between
from lyapcert.exact.scalars import Scalar, to_float
from lyapcert.model.forms import ATOM, Fact, Form, Power, Vector, unit_vector
from lyapcert.model.oracles import Oracle
from lyapcert.model.properties.base import Interval
from lyapcert.sdp.backends import Array
from lyapcert.sdp.bracket import bisect
from lyapcert.tightness.membership import facts_at, has_quadratic, sample

TRIED_CURVATURES = tuple(fmpq(10) ** exponent for exponent in range(-15, 16, 3))
"""Where the quadratics of a user's class are looked for, beside 0, its constants and their inverses."""
EDGE_HALVINGS = 45
"""They leave a bracket of 3e-11 from one that spans a factor of 1000, in which a simple end stands out."""
JUST_OUTSIDE = fmpq(1, 2**60)
"""A step of this share of the bracket tells whether a constant of the class is the end itself, as it mostly is."""

_POINT, _GRADIENT, _VALUE = 0, 1, (ATOM, 1)


def curvature_range(oracle: Oracle) -> Interval | None:
    """The c for which c |x|^2/2, or the operator c x, is in the class. None if no such c is known.

    Most properties state their range. That of any other, such as a user's class, is found by bisection on its facts.
    """
    if oracle.quadratics is not None:
        return oracle.quadratics
    constants = [abs(value) for assumed in oracle.properties for value in assumed.values if value]
    grid = sorted({ZERO, *TRIED_CURVATURES, *constants, *(1 / constant for constant in constants)})
    inside = [index for index, curvature in enumerate(grid) if has_quadratic(oracle, curvature)]
    if not inside:
        return None
    first, last = inside[0], inside[-1]
    return (
        _edge(oracle, grid[first], grid[first - 1]) if first else ZERO,
        _edge(oracle, grid[last], grid[last + 1]) if last + 1 < len(grid) else None,
    )


def curvature_ranges(oracles: Mapping[str, Oracle]) -> dict[str, Interval] | None:
    """The range of each oracle, or None unless all have one."""
    ranges = {name: ends for name, oracle in oracles.items() if (ends := curvature_range(oracle))}
    return ranges if len(ranges) == len(oracles) else None


def _edge(oracle: Oracle, inside: Scalar, outside: Scalar) -> Scalar:
    """The last curvature of the class on the way from `inside` to `outside`, or one a hair before it."""
    if not has_quadratic(oracle, inside + (outside - inside) * JUST_OUTSIDE):
        return inside
    inside, outside = bisect(
        lambda curvature: has_quadratic(oracle, curvature),
        inside,
        outside,
        middle=lambda a, b: from_float(to_float(a + b) / 2),
        steps=EDGE_HALVINGS,
    )
    simplest = simplest_between(*sorted((inside, outside)))
    return simplest if has_quadratic(oracle, simplest) else inside


def rotation_conditions(oracle: Oracle) -> Array:
    """Rows (a, b, c) such that the operator s x + w Jx is in the class only if a + b s + c (s^2 + w^2) >= 0.

    J is a quarter turn, so at a unit vector x we have <A(x), x> = s and |A(x)|^2 = s^2 + w^2.
    """
    terms = (_POINT, _POINT), (_POINT, _GRADIENT), (_GRADIENT, _GRADIENT)
    facts = [fact for fact in _facts_at_one_point(oracle) if isinstance(fact, Fact)]
    return np.array([[to_float(fact.form.get(term, ZERO)) for term in terms] for fact in facts]).reshape(-1, 3)


def extreme_power(oracle: Oracle) -> tuple[float, Scalar] | None:
    """(w, r) such that w |x|^r meets the class's Lojasiewicz inequality with equality, if it has one and r is not 2.

    In |grad f| >= mu (f - f*)^q, equality needs r = 1/(1 - q) and w = (mu/r)^r.
    """
    laws = [fact for fact in _facts_at_one_point(oracle) if isinstance(fact, Power)]
    if len(laws) != 1 or laws[0].base != {_VALUE: ONE} or laws[0].upper.keys() != {(_GRADIENT, _GRADIENT)}:
        return None
    mu, exponent = to_float(laws[0].upper[_GRADIENT, _GRADIENT]) ** -0.5, 1 / (1 - laws[0].exponent / 2)
    return (mu / to_float(exponent)) ** to_float(exponent), exponent


def _facts_at_one_point(oracle: Oracle) -> Iterator[Fact | Power]:
    """The facts between the solution, which is 0, and one other point."""
    samples = [
        sample(oracle, "x*", Vector(), Vector(), Form()),
        sample(oracle, "x", unit_vector(_POINT), unit_vector(_GRADIENT), Form({_VALUE: ONE})),
    ]
    for assumed in oracle.properties:
        yield from facts_at(oracle, assumed, samples)
