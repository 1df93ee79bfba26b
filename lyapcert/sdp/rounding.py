"""Exact solutions of an LMI, also where its blocks must be singular, and simple ones where there is a choice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lyapcert.checker.obligations import blocks, dense
from lyapcert.exact.linear import ONE, ZERO, Combination, Subspace
from lyapcert.exact.positivity import semidefinite
from lyapcert.exact.scalars import to_float
from lyapcert.sdp.backends import Array
from lyapcert.sdp.faces import Interior, interior, presolve
from lyapcert.sdp.lmi import SCALE, Lmi
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.recognition import simple


@dataclass(frozen=True)
class Preference:
    """Among solutions, first the least `cost`, then the least size of the `small` values, then of the `sparse` ones."""

    cost: Combination = field(default_factory=Combination)
    sparse: Sequence[Combination] = ()
    small: Sequence[Combination] = ()


def holds(lmi: Lmi, point: Combination) -> bool:
    values = lmi.values(point)
    return all(semidefinite(dense(values, rows), ZERO).proved for rows in blocks(values))


def rounded(
    lmi: Lmi,
    solved: Subspace,
    numeric: Numeric,
    point: Array,
    tolerances: Iterable[float],
    accept: Callable[[Combination], bool] | None = None,
) -> Combination | None:
    """The coarsest rounding of the free variables that solves the LMI, or that `accept` takes."""
    scale = point[numeric.variables.index(SCALE)]
    if not scale > 0:
        return None
    balanced = abs(point / numeric.scale)
    free = [
        (key, float(x / scale), size)
        for key, x, size in zip(numeric.variables, point, balanced / balanced.max(), strict=True)
        if key not in solved.pivots
    ]
    for tolerance in tolerances:
        values = {key: simple(x, tolerance) for key, x, size in free if size > tolerance * 1e-2}
        candidate = solved.complete({**values, SCALE: ONE})
        if accept(candidate) if accept else holds(lmi, candidate):
            return candidate
    return None


def preferred(
    numeric: Numeric, solved: Subspace, preference: Preference, rate: float = 0.0
) -> tuple[Array, list[Combination]] | None:
    """The best point in floats, and the variables and signs that vanish there."""
    small, sparse = (
        [x for value in values if (x := solved.reduce(value))] for values in (preference.small, preference.sparse)
    )
    watched = small + sparse
    rows = np.array([numeric.row(value, rate) for value in watched]).reshape(len(watched), len(numeric.variables))
    rows /= (abs(rows) @ numeric.scale)[:, None] + 1e-300
    signs = numeric.sign_rows(rate)
    cost, norm = 1e-2 * signs.sum(axis=0), rows * np.array([100.0] * len(small) + [1.0] * len(sparse))[:, None]
    first, point, share = numeric.row(solved.reduce(preference.cost), rate), None, 1.0
    if first.any():
        first, share = first / (abs(first) @ numeric.scale), 3e-4
    # The rest must stay a small part of the cost at the solution, whose size is known only afterwards.
    for _ in range(4):
        if (better := numeric.minimise(first + share * cost, share * norm, numeric.row({SCALE: ONE}), rate)) is None:
            break
        point, rest = better, cost @ better + abs(norm @ better).sum()
        if not 0 < 3e-3 * first @ point < rest * share:
            break
        share = 3e-4 * first @ point / rest
        numeric.recentre(numeric.blocks_at(point, rate), 1e-3)
    if point is None:
        return None
    sizes = abs(np.vstack([rows, signs]) @ point)
    candidates = [*watched, *(numeric.lmi.entries[row, row] for row in numeric.signs)]
    return point, [
        value
        for value, size in zip(candidates, sizes, strict=True)
        if size < 3e-6 * sizes.max() and set(value) != {SCALE}
    ]


def mixed(numeric: Numeric, best: Array, inside: Array, share: float) -> Array:
    """A step from the best point towards an interior one, so that rounding has room."""
    unit = numeric.variables.index(SCALE)
    return (1 - share) * best / best[unit] + share * inside / inside[unit]


def exact_point(found: Interior, preference: Preference, strict: bool = False) -> Combination | None:
    """A simple solution at or near the preferred one. A strict one has definite blocks."""
    face, numeric, inside = found.face, found.numeric, found.margin.point
    if len(numeric.variables) > 1 and (choice := preferred(numeric, face.solved, preference)):
        best, zeros = choice
        cost, unit = face.solved.reduce(preference.cost), numeric.variables.index(SCALE)
        least, most = (numeric.row(cost) @ point / point[unit] for point in (best, inside))
        sparse = None if strict else presolve(Lmi(face.lmi.entries, zeros), face.solved) if zeros else face
        plain = sparse and rounded(sparse.lmi, sparse.solved, numeric, best, (1e-3, 1e-6))
        if plain and to_float(cost.at(plain)) <= least + 1e-7 * abs(least) + 1e-12 * most * (least < 1e-9 * most):
            return plain
        if cost and most > least > 0:
            # The solver's least cost may be too low, so the plain point competes with ever longer steps inside.
            shares = (min(excess * least / (most - least), 1.0) for excess in 1e-7 * 2.0 ** np.arange(24))
            steps = (
                rounded(face.lmi, face.solved, numeric, mixed(numeric, best, inside, x), (1e-9, 1e-13)) for x in shares
            )
            if points := [point for point in (plain, next(filter(None, steps), None)) if point]:
                return min(points, key=lambda point: to_float(cost.at(point)))
        if sparse and zeros and not cost and (narrow := interior(sparse.lmi, numeric.backend, solved=sparse.solved)):
            best = best[[numeric.variables.index(key) for key in narrow.numeric.variables]]
            face, numeric, inside = narrow.face, narrow.numeric, narrow.margin.point
        for share in (0.03, 0.9):
            if point := rounded(
                face.lmi, face.solved, numeric, mixed(numeric, best, inside, share), (1e-2, 1e-3, 1e-4, 1e-6)
            ):
                return point
    return rounded(face.lmi, face.solved, numeric, inside, (1e-2, 1e-4, 1e-7, 1e-12, 1e-16))
