"""Sample points of a range, by a random walk: unremarkable ones well inside, and some close to its boundary.

A proof is built at an inner point. The outer ones test whether a choice made there serves the rest of the range.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from random import Random

from flint import fmpq

from lyapcert.exact.parametric.domains import Constraint, Domain
from lyapcert.exact.scalars import Scalar, to_float
from lyapcert.sdp.bracket import bisect
from lyapcert.sdp.recognition import decimal
from lyapcert.studies.formulas.local import SamplePoint, Values, coordinates_of, values_at

Coordinates = Sequence[Scalar]

_INNER, _OUTER = 7, 7
"""How many points of each sort. Every one costs an SDP for each equation that is tried."""
_STEPS = 240
"""Enough for the stride to shrink into a narrow range, and for the walk then to cross it."""
_FIRST_STRIDE, _LONGEST_STRIDE, _GROWTH, _SHRINKAGE = 0.5, 0.7, 1.2, 0.8
"""Steps are relative to the coordinates. The stride adapts so that about half of them stay inside."""
_FARTHEST = 12.0
"""The walk stays within this multiple of its first point, since extreme ratios make SDPs ill-conditioned."""
_HALVINGS = 3
"""Towards the boundary. Any closer, and solvable could not be told from unsolvable in floats."""
_NUDGES = [fmpq(tenths, 10) for tenths in (5, 8, 9, 11, 13, 18)]
"""A point is well inside if it stays inside when one coordinate is multiplied by these."""


def has_interior(domain: Domain, constraints: Sequence[Constraint] = ()) -> bool:
    """Whether the part of the domain that meets the constraints holds an open set."""
    return domain.witness(*_strict([*domain.constraints, *constraints])) is not None


def sample_points(domain: Domain, constraints: Sequence[Constraint], random: Random, digits: int = 3) -> list[Values]:
    """Points of the interior, which must not be empty, with about this many digits. The first lie deepest inside."""
    inside = _strict([*domain.constraints, *constraints])
    origin = coordinates_of(domain, domain.witness(*inside))
    sizes = [abs(to_float(x)) or 1.0 for x in origin]

    def is_inside(point: Coordinates) -> bool:
        return SamplePoint(domain, values_at(domain, point)).satisfies(inside)

    def depth(point: Coordinates) -> float:
        """How many nudges keep the point inside, less twice its logarithmic distance from the origin."""
        kept = sum(is_inside([*point[:i], x * by, *point[i + 1 :]]) for i, x in enumerate(point) for by in _NUDGES)
        ratios = (abs(to_float(x)) / size for x, size in zip(point, sizes, strict=True))
        return kept - 2 * sum(abs(math.log(ratio)) if ratio else math.inf for ratio in ratios)

    visited, exits = _walk(origin, sizes, is_inside, random, digits)
    inner = sorted(random.sample(visited, min(_INNER, len(visited))), key=depth, reverse=True)
    outer = [
        bisect(is_inside, near, far, middle=_midpoint, steps=_HALVINGS)[0]
        for near, far in random.sample(exits, min(_OUTER, len(exits)))
    ]
    return [values_at(domain, point) for point in (*inner, *outer)]


def _strict(constraints: Sequence[Constraint]) -> list[Constraint]:
    """With each <= made <. A constraint that an equation has turned into a number stays as it is."""
    return [(x, signs if isinstance(x, fmpq) else tuple(filter(None, signs))) for x, signs in constraints]


def _midpoint(one: Coordinates, other: Coordinates) -> Coordinates:
    return [(a + b) / 2 for a, b in zip(one, other, strict=True)]


def _walk(
    origin: Coordinates, sizes: Sequence[float], is_inside: Callable[[Coordinates], bool], random: Random, digits: int
) -> tuple[list[Coordinates], list[tuple[Coordinates, Coordinates]]]:
    """The points that the walk visits, and both ends of each step that would have left the range."""
    walk, exits, stride = [origin], [], _FIRST_STRIDE
    for _ in range(_STEPS if origin else 0):
        here = [to_float(x) for x in walk[-1]]
        moved = [x + stride * random.gauss(0, 1) * max(abs(x), size / 4) for x, size in zip(here, sizes, strict=True)]
        if any(abs(x) > _FARTHEST * size for x, size in zip(moved, sizes, strict=True)):
            continue
        # Short steps need more digits to show.
        point: Coordinates = [decimal(x, digits + max(0, math.floor(-math.log10(stride)))) for x in moved]
        if is_inside(point):
            walk.append(point)
            stride = min(_LONGEST_STRIDE, _GROWTH * stride)
        else:
            exits.append((walk[-1], point))
            stride *= _SHRINKAGE
    # The origin is the simplest point of the range, and so the likeliest to be special.
    return walk[1:] or walk, exits
