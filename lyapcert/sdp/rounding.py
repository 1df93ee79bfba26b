"""From a solution of an LMI in floats to an exact one: simple, sparse and of least cost where there is a choice.

The equalities are solved exactly, so only the free variables are rounded, and that keeps a strict inequality (Peyrl and
Parrilo, "Computing sum of squares decompositions with rational coefficients", 2008).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from lyapcert.checker.obligations import blocks, dense
from lyapcert.exact.linear import ONE, ZERO, Combination, Subspace
from lyapcert.exact.positivity import semidefinite
from lyapcert.exact.scalars import to_float
from lyapcert.sdp.cone import Array
from lyapcert.sdp.faces import Face, Interior, interior, presolve
from lyapcert.sdp.lmi import SCALE, Lmi
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.recognition import simple
from lyapcert.sdp.tolerances import SOLVER_ERROR

_WEIGHT_OF_SMALL, _WEIGHT_OF_SPARSE, _WEIGHT_OF_SIGNS = 100.0, 1.0, 1e-2
"""One SDP serves the three lesser preferences, each of which outweighs the next."""
_LESSER_SHARE = 3e-4
"""Their part of the objective beside a cost: enough for the solver to see, and too little to move the optimum."""
_MOST_REWEIGHTINGS = 4
_REWEIGHTING_FLOOR = 1e-3
"""The optimum is singular, and recentring on it further than this would hide the other solutions."""
_VANISHING = 3e-6
"""A value this far below the largest is taken for a zero of the optimum."""
_DROPPED = 1e-2
"""A variable that is this share of the tolerance of the largest is rounded to zero."""
_EXCESS = 1e-7
"""How far, relatively, an exact point's cost may exceed the solver's least before others are tried."""
_AT_OPTIMUM = (1e-3, 1e-6)
"""An optimum on the boundary survives rounding only if its entries are simple, so finer tolerances are no use."""
_NEAR_OPTIMUM = (1e-9, 1e-13)
"""A step inside that hardly raises a cost leaves little room."""
_INSIDE = (1e-2, 1e-3, 1e-4, 1e-6)
"""Further inside, the point is wanted for its short numbers."""
_AT_CENTRE = (1e-2, 1e-4, 1e-7, 1e-12, 1e-16)
"""The centre is the last resort, at any length."""
_BLENDS = (0.03, 0.9)
"""The shares of the central point that are mixed into an optimum without a cost."""


@dataclass(frozen=True)
class Preference:
    """Among solutions, first the least `cost`, then the least size of the `small` values, then of the `sparse` ones."""

    cost: Combination = field(default_factory=Combination)
    sparse: Sequence[Combination] = ()
    small: Sequence[Combination] = ()


def holds(lmi: Lmi, point: Combination) -> bool:
    """Whether the LMI's matrix is semidefinite at this point, exactly. Its equalities are not tested."""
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
    """The first rounding of the free variables, to these relative tolerances, that solves the LMI or `accept` takes."""
    scale = point[numeric.variables.index(SCALE)]
    if not scale > 0:
        return None
    balanced = abs(point / numeric.scale)
    entries = zip(numeric.variables, (point / scale).tolist(), (balanced / balanced.max()).tolist(), strict=True)
    free = [(key, x, size) for key, x, size in entries if key not in solved.pivots]
    for tolerance in tolerances:
        values = {key: simple(x, tolerance) for key, x, size in free if size > tolerance * _DROPPED}
        candidate = solved.complete({**values, SCALE: ONE})
        if accept(candidate) if accept else holds(lmi, candidate):
            return candidate
    return None


def preferred(
    numeric: Numeric, solved: Subspace, preference: Preference, rate: float = 0.0, accuracy: float = SOLVER_ERROR
) -> tuple[Array, list[Combination]] | None:
    """The best point in floats, and the values and signs that vanish there.

    It minimises cost + share * (the weighted sum of the absolute values), at a scale of 1. That sum favours zeros.
    """
    small, sparse = ([*filter(None, map(solved.reduce, values))] for values in (preference.small, preference.sparse))
    rows = np.array([numeric.row(value, rate) for value in small + sparse]).reshape(-1, len(numeric.variables))
    rows /= np.maximum(abs(rows) @ numeric.scale, np.finfo(float).tiny)[:, None]
    signs, unit = numeric.sign_rows(rate), numeric.row({SCALE: ONE})
    linear = _WEIGHT_OF_SIGNS * signs.sum(axis=0)
    norm = rows * np.repeat([_WEIGHT_OF_SMALL, _WEIGHT_OF_SPARSE], [len(small), len(sparse)])[:, None]
    cost, point, share = numeric.row(solved.reduce(preference.cost), rate), None, 1.0
    if cost.any():
        cost, share = cost / (abs(cost) @ numeric.scale), _LESSER_SHARE
    # The rest must stay a small part of the cost at the solution, whose size is known only afterwards.
    for _ in range(_MOST_REWEIGHTINGS):
        if (better := numeric.minimise(cost + share * linear, share * norm, unit, rate, accuracy)) is None:
            break
        point, rest = better, linear @ better + abs(norm @ better).sum()
        if not 0 < 10 * _LESSER_SHARE * cost @ point < rest * share:
            break
        share = _LESSER_SHARE * cost @ point / rest
        numeric.recentre(numeric.blocks_at(point, rate), _REWEIGHTING_FLOOR)
    if point is None:
        return None
    sizes = abs(np.vstack([rows, signs]) @ point)
    values = [*small, *sparse, *(numeric.lmi.entries[row, row] for row in numeric.signs)]
    vanishing = (values[index] for index in np.flatnonzero(sizes < _VANISHING * sizes.max()))
    return point, [value for value in vanishing if value.keys() != {SCALE}]


def mixed(numeric: Numeric, best: Array, inside: Array, share: float) -> Array:
    """(1 - share) * best + share * inside, each at a scale of 1: a step into the cone, so that rounding has room."""
    unit = numeric.variables.index(SCALE)
    return (1 - share) * best / best[unit] + share * inside / inside[unit]


def exact_point(found: Interior, preference: Preference, strict: bool = False) -> Combination | None:
    """A simple exact solution at or near the preferred one. A strict one has definite blocks, with room to spare.

    The optimum x lies on the boundary of the cone, so rounding may leave it. Then (1 - w) x + w c is rounded instead,
    for growing w, where c has the greatest margin.
    """
    face, numeric = found.face, found.numeric
    accuracy = SOLVER_ERROR if preference.cost else _VANISHING / 100
    if len(numeric.variables) > 1 and (choice := preferred(numeric, face.solved, preference, accuracy=accuracy)):
        best, zeros = choice
        sparse = None if strict else presolve(Lmi(face.lmi.entries, zeros), face.solved) if zeros else face
        cost = face.solved.reduce(preference.cost)
        if cost and not (sparse and not sparse.solved.reduce(cost)):
            first = _of_least_cost(found, sparse, best, cost)
        else:
            first = _on_sparse_face(found, sparse, best, bool(zeros))
        if point := next(filter(None, chain(first, _inside(found, best, _BLENDS[-1:] if strict else _BLENDS))), None):
            return point
    return central_point(found)


def central_point(found: Interior) -> Combination | None:
    """The coarsest rounding of the point of greatest margin that is a solution."""
    return rounded(found.face.lmi, found.face.solved, found.numeric, found.margin.point, _AT_CENTRE)


def _blend(found: Interior, best: Array, share: float, tolerances: Iterable[float]) -> Combination | None:
    point = mixed(found.numeric, best, found.margin.point, share)
    return rounded(found.face.lmi, found.face.solved, found.numeric, point, tolerances)


def _inside(found: Interior, best: Array, shares: Iterable[float] = _BLENDS) -> Iterator[Combination | None]:
    """Coarse roundings of points between the optimum and the centre."""
    return (_blend(found, best, share, _INSIDE) for share in shares)


def _on_sparse_face(found: Interior, sparse: Face | None, best: Array, smaller: bool) -> Iterator[Combination | None]:
    """With the optimum's zeros imposed: the optimum itself, and then a step inside that smaller face."""
    if sparse is None:
        return
    yield rounded(sparse.lmi, sparse.solved, found.numeric, best, _AT_OPTIMUM)
    if smaller and (narrow := interior(sparse.lmi, found.numeric.backend, solved=sparse.solved)):
        yield from _inside(narrow, best[np.searchsorted(found.numeric.variables, narrow.numeric.variables)])


def _of_least_cost(
    found: Interior, sparse: Face | None, best: Array, cost: Combination
) -> Iterator[Combination | None]:
    """The optimum with its zeros, unless a step inside, as short as rounding allows, costs less."""
    numeric, unit = found.numeric, found.numeric.variables.index(SCALE)
    least, most = (numeric.row(cost) @ point / point[unit] for point in (best, found.margin.point))
    plain = rounded(sparse.lmi, sparse.solved, numeric, best, _AT_OPTIMUM) if sparse else None
    if plain and to_float(cost.at(plain)) <= least + _EXCESS * abs(least):
        yield plain
    stepped = None
    if most > least > 0:
        # The solver's least cost may be too low, so the excess over it doubles until a rounding holds.
        excesses = np.geomspace(_EXCESS, 1, round(-np.log2(_EXCESS)))
        shares = np.unique(np.minimum(excesses * least / (most - least), 1.0))
        stepped = next(filter(None, (_blend(found, best, share, _NEAR_OPTIMUM) for share in shares)), None)
    yield min(filter(None, (plain, stepped)), key=lambda point: to_float(cost.at(point)), default=None)
