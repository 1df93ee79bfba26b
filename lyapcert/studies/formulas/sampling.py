"""Points of a range to search at: unremarkable ones, spread out, and some close to its boundary."""

from __future__ import annotations

import math
from collections.abc import Sequence
from random import Random

from flint import fmpq

from lyapcert.exact.parametric.domains import Constraint, Domain
from lyapcert.exact.parametric.formulas import CLOCK
from lyapcert.exact.scalars import sign, to_float
from lyapcert.sdp.guessing import decimal
from lyapcert.studies.formulas.guide import Site, Values

_STEPS, _REACH = 240, 12.0
_INNER, _OUTER = 7, 7


def strictly(constraints: Sequence[Constraint]) -> list[Constraint]:
    """The interior. A constraint that an equation has turned into a number stays as it is."""
    return [(x, signs if isinstance(x, fmpq) else tuple(filter(None, signs))) for x, signs in constraints]


def holds(site: Site, constraints: Sequence[Constraint]) -> bool:
    try:
        return all(sign(site(x)) in signs for x, signs in constraints)
    except ArithmeticError:
        return False


def samples(domain: Domain, constraints: Sequence[Constraint], random: Random, digits: int = 3) -> list[Values]:
    """By a random walk in the interior, which must not be empty. The first points lie well inside."""
    inside = strictly([*domain.constraints, *constraints])
    witness = domain.witness(*inside) or {}
    origin = [witness.get(index, fmpq(1)) for index in range(CLOCK + 1, CLOCK + 1 + len(domain.names))]

    def values(point: Sequence[fmpq]) -> Values:
        return {name: x * x if name in domain.rooted else x for name, x in zip(domain.names, point, strict=True)}

    def is_inside(point: Sequence[fmpq]) -> bool:
        return holds(Site(domain, values(point)), inside)

    sizes = [abs(to_float(x)) or 1.0 for x in origin]
    walk, edges, stride = [origin], [], 0.5
    for _ in range(_STEPS if origin else 0):
        shown = digits + max(0, round(-math.log10(stride) - 0.5))
        moved = [
            to_float(x) + stride * random.gauss(0, 1) * max(abs(to_float(x)), size / 4)
            for x, size in zip(walk[-1], sizes, strict=True)
        ]
        if any(abs(x) > _REACH * size for x, size in zip(moved, sizes, strict=True)):
            continue
        if is_inside(point := [decimal(x, shown) for x in moved]):
            walk.append(point)
            stride = min(0.7, 1.2 * stride)
        else:
            edges.append((walk[-1], point))
            stride *= 0.8
    chosen = random.sample(walk[1:] or walk, min(_INNER, len(walk[1:] or walk)))

    def depth(point: Sequence[fmpq]) -> float:
        """How many changes of one parameter by a share keep the point inside, less its distance from the origin."""
        shares = [fmpq(10 + step, 10) for step in (-5, -2, -1, 1, 3, 8)]
        kept = sum(is_inside([*point[:i], x * share, *point[i + 1 :]]) for i, x in enumerate(point) for share in shares)
        return kept - 2 * sum(
            abs(math.log(abs(to_float(x)) / size + 1e-9)) for x, size in zip(point, sizes, strict=True)
        )

    chosen.sort(key=depth, reverse=True)
    for near, far in random.sample(edges, min(_OUTER, len(edges))):
        for _ in range(3):
            middle = [(a + b) / 2 for a, b in zip(near, far, strict=True)]
            near, far = (middle, far) if is_inside(middle) else (near, middle)
        chosen.append(near)
    return [values(point) for point in chosen]
