"""A homogeneous pencil (A + r B) x in floats, and the two programs that are solved on it at a fixed rate r."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lyapcert.sdp.cone import Array, Cone, Scaling, cone_of
from lyapcert.sdp.conic import Conic, Solve
from lyapcert.sdp.dense import hyperplane, independent_rows
from lyapcert.sdp.tolerances import CLEARLY_NEGATIVE, NOISE_LEVEL, RECENTRING_FLOOR, ROUGH, SOLVER_ERROR

_RANK_OF_EQUALITIES = 1e-12
"""A singular value of the equalities that is this share of their largest is rounding error."""


@dataclass(frozen=True)
class Margin:
    """The greatest s with every block >= s I at total trace 1, the point and the blocks that reach it, and the dual."""

    value: float
    point: Array
    primal: Array
    dual: Array


class Iterate(NamedTuple):
    """A point at which the blocks seem definite at this rate, and a scaling in which they are well conditioned."""

    rate: float
    point: Array
    gap: float
    """An estimate of how far the supremum lies above the rate. It is never a ceiling."""
    scaling: Scaling


class FloatPencil:
    """`table[0]` is A and `table[1]` is B, with the packed blocks of each variable as a row.

    `equalities` holds, in the same way, linear forms that must vanish. The blocks are seen through `scaling`.
    The rate is counted from `origin`, which spares the sum a cancellation near that rate.
    """

    def __init__(
        self, cone: Cone, table: Array, equalities: Array, scaling: Scaling | None = None, origin: float = 0.0
    ) -> None:
        self.cone, self.table, self.equalities = cone, table, equalities
        self.scaling, self.origin = scaling or cone.unscaled, origin

    @cached_property
    def scaled(self) -> Array:
        """The table after the scaling."""
        if self.scaling is self.cone.unscaled:
            return self.table
        return self.cone.scaled(self.table[..., : self.cone.signs], self.cone.matrices(self.table), self.scaling)

    def at(self, rate: float) -> Array:
        """The scaled A + rate * B."""
        return self.scaled[0] + (rate - self.origin) * self.scaled[1]

    def with_scaling(self, scaling: Scaling) -> FloatPencil:
        """The same pencil, seen through another scaling."""
        return FloatPencil(self.cone, self.table, self.equalities, scaling, self.origin)

    def recentred(self, primal: Array, floor: float = RECENTRING_FLOOR) -> FloatPencil:
        """The pencil in the basis where these blocks are a multiple of the identity. A thin margin grows wide there."""
        unit_mean = primal * (self.cone.degree / (self.cone.identity @ primal))
        return self.with_scaling(self.scaling.then(self.cone.to_identity(unit_mean, floor)))

    def frame(self, rate: float) -> tuple[Array, Array]:
        """Orthonormal rows that span the values of the blocks at this rate, and as rows the points that give them."""
        rows, points = self.at(rate), np.eye(self.table.shape[1])
        if self.equalities.size:
            left, singular, _ = np.linalg.svd(self.equalities[0] + rate * self.equalities[1])
            points = left[:, (singular > _RANK_OF_EQUALITIES * singular[0]).sum() :].T
            rows = points @ rows
        kept, columns, inverse = independent_rows(rows)
        return columns.T, inverse.T @ points[kept]

    def margin(self, solve: Solve, rate: float, accuracy: float = ROUGH) -> Margin | None:
        """The margin at this rate, to a relative accuracy. It always exists, and is continuous in the rate."""
        cone, (rows, points) = self.cone, self.frame(rate)
        if not (trace := rows @ cone.identity).any():
            return None
        # At the trace of the identity, the primal and the dual both have entries near 1.
        nearest, others = hyperplane(trace, cone.degree)
        if accuracy >= ROUGH:
            value = cone.least_eigenvalue(primal := nearest @ rows) / cone.degree
            if value * cone.degree > ROUGH or (not len(others) and abs(value) > NOISE_LEVEL):
                # The point nearest to the identity is well inside or is the only one, so no solve is needed.
                return Margin(value, nearest @ points / cone.degree, primal / cone.degree, cone.identity / cone.degree)
        cost = np.append(np.zeros(len(others)), -cone.degree)
        found = solve(Conic(cost, np.vstack([others @ rows, -cone.identity]), nearest @ rows, cone, accuracy))
        if found is None:
            return None
        weights = (nearest + found.point[:-1] @ others) / cone.degree
        primal = weights @ rows
        return Margin(float(found.point[-1] / cone.degree), weights @ points, primal, found.dual / cone.degree)

    def close_margin(self, solve: Solve, rate: float, accuracy: float = ROUGH) -> tuple[FloatPencil, Margin | None]:
        """The margin, and the pencil in which it was found.

        One that is too thin to show does so, if it is there at all, once the pencil is centred on its solution.
        """
        margin = self.margin(solve, rate, accuracy)
        if margin and abs(margin.value) <= NOISE_LEVEL:
            centred = self.recentred(margin.primal)
            closer = centred.margin(solve, rate, accuracy)
            if closer and closer.value > 10 * NOISE_LEVEL:
                return centred, closer
            if closer and closer.value < CLEARLY_NEGATIVE:
                return self, replace(margin, value=CLEARLY_NEGATIVE)
        return self, margin

    def slope(self, margin: Margin, rate: float) -> float:
        """The derivative of an accurate margin in the rate: <Z - s I, B x>, with x moved to keep the equalities."""
        drift = margin.point @ self.scaled[1]
        if self.equalities.size:
            equalities = (self.equalities[0] + rate * self.equalities[1]).T
            correction = np.linalg.lstsq(equalities, margin.point @ self.equalities[1], _RANK_OF_EQUALITIES)[0]
            drift = drift - correction @ self.at(rate)
        return float((margin.dual - margin.value * self.cone.identity) @ drift)

    def minimise(
        self, solve: Solve, rate: float, cost: Array, norm: Array, unit: Array, accuracy: float = SOLVER_ERROR
    ) -> Array | None:
        """A positive multiple of the solution x with unit @ x = 1 that has the least cost @ x + |norm @ x|_1."""
        rows, points = self.frame(rate)
        if not (normal := points @ unit).any():
            return None
        nearest, others = hyperplane(normal, np.linalg.norm(normal) * np.sqrt(len(rows)))
        if not len(others):
            return nearest @ points
        affine = np.vstack([others, nearest])
        cost, norm = affine @ (points @ cost), affine @ (points @ norm.T)
        largest, terms = max(abs(cost).max(), abs(norm).max(initial=0.0)) or 1.0, norm.shape[1]
        # Each absolute value is a new variable that is at least its term and the term's negative.
        table = np.hstack([norm / largest, -norm / largest, affine @ rows])
        bounds = np.hstack([np.eye(terms), np.eye(terms), np.zeros((terms, self.cone.length))])
        cone = cone_of(2 * terms + self.cone.signs, self.cone.sizes)
        total = np.append(cost[:-1] / largest, np.ones(terms))
        found = solve(Conic(total, np.vstack([table[:-1], bounds]), table[-1], cone, accuracy))
        return None if found is None else (nearest + found.point[: len(others)] @ others) @ points
