"""The greatest r with S = (A + r B) x definite, along one primal-dual path that has r as an unknown. NumPy alone.

This is a generalised eigenvalue problem (Boyd and El Ghaoui, "Method of centers for minimizing generalized
eigenvalues", 1993). With x normalised, its central path is

    S = (A + r B) x,    <Z, (A + r B) dx> = 0 for every free dx,    <Z, B x> = -w,    S Z = mu I,

for a weight w > 0 on the rate. Each step is Newton's on these equations, with Nesterov-Todd scaling, a predictor and a
corrector, and one length for both sides. S stays definite, so that every iterate is a candidate for a proof.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from lyapcert.sdp.cone import Array, ScaledPair, Scaling, cone_of
from lyapcert.sdp.dense import independent_rows, orthonormalised
from lyapcert.sdp.pencil import FloatPencil, Iterate

_MOST_STEPS = 150
"""About 14 are usual. A rate that has to grow by many orders of magnitude takes a few for each."""
_TO_BOUNDARY = 0.97
"""The share of the way to the cone's boundary that a step takes."""
_LEAST_CENTRING = 1e-3
"""A step aims at no less than this share of mu, which keeps the iterates near the path."""
_COUPLING = 0.7
"""The term dr B dx makes Newton's matrix indefinite. It is damped until it has at most this norm against 1."""
_BACKTRACKING, _MOST_TRIES = 0.7, 20
"""S is quadratic in the step's length, which shrinks by this factor until S is safely definite."""
_MOST_CENTRINGS = 20
"""Two or three are usual. The path may start from a point that is not yet central."""
_LENGTHS = 0.9 * 0.7 ** np.arange(12)
"""The shares of the way to the boundary among which a centring step chooses."""
_LOST = 0.5
"""Once S is this far from (A + r B) x, in the norm in which 1 reaches the boundary, doubles have run out."""


class _Newton:
    """The linearised equations of the path, in an orthonormal basis Q of the changes of S, from (dx, dr) = R^-1 u.

    They are (I - h (p g^T + g p^T)) u = Q^T (target - residual) + w p, where p @ u = dr and g @ u = <Z, B dx>.
    """

    def __init__(self, pair: ScaledPair, rows: Array, rated: Array, x: Array, weight: float) -> None:
        self.pair, self.rows, self.rated, self.x = pair, rows, rated, x
        self.residual, along_rate = x @ rows - pair.point, x @ rated
        self.basis, self.inverse = orthonormalised(np.vstack([rows[:-1], along_rate]))
        self.p, self.g = self.inverse[-1], (rated[:-1] @ pair.point) @ self.inverse[:-1]
        self.mu = pair.gap / pair.cone.degree
        # The weight grows, where it must, to what pulls r to the edge of the Dikin ellipsoid.
        self.weight = max(weight, float(self.mu**0.5 / abs(self.p[-1])))
        self._pp, self._pg, self._gg = float(self.p[-1] ** 2), float(self.p @ self.g), float(self.g @ self.g)
        self._h = _COUPLING / max(_COUPLING, self._pg + (self._pp * self._gg) ** 0.5)

    def step(self, target: Array) -> tuple[Array, Array]:
        """(dx, dr) and its first-order change of (A + r B) x, given what that change and the new Z add up to."""
        h, right = self._h, target @ self.basis + self.weight * self.p
        # The inverse of the identity less a matrix of rank two, by the Sherman-Morrison-Woodbury formula.
        on_p, on_g, diagonal = float(self.p @ right), float(self.g @ right), 1 - h * self._pg
        factor = h / (diagonal**2 - h * h * self._pp * self._gg)
        right += factor * (diagonal * on_p + h * self._pp * on_g) * self.g
        right += factor * (diagonal * on_g + h * self._gg * on_p) * self.p
        return self.inverse @ right, self.basis @ right

    def moved(self, change: Array) -> Array:
        """(A + r B) x after this step (dx, dr)."""
        x = self.x + np.append(change[:-1], 0.0)
        return x @ self.rows + change[-1] * (x @ self.rated)

    def nearest(self, change: Array, wanted: Array) -> tuple[Array, Array]:
        """The step to the same new rate whose S is nearest to the wanted one, and that S.

        Nearly dependent variables move far, so that dr B dx is large. Most of it can be taken back at the new rate.
        """
        rows = self.rows + change[-1] * self.rated
        basis, inverse = orthonormalised(rows[:-1])
        weights = (wanted - (unmoved := self.x @ rows)) @ basis
        return np.append((inverse @ weights), change[-1]), unmoved + basis @ weights


def _advance(newton: _Newton, least_mu: float) -> tuple[Array, Array, Array]:
    """One predictor and corrector, which aim no lower than `least_mu`. Returns (dx, dr), and the new S and Z."""
    pair, residual = newton.pair, newton.residual
    primal = newton.step(-residual)[1] + residual
    dual = -pair.point - primal
    predicted = 1 / max(1.0, pair.reach(primal, dual))
    mu = max(max((1 - predicted) ** 2, _LEAST_CENTRING) * newton.mu, least_mu)
    # The second-order term is that of the step that the predictor could take, not of its full step.
    target = pair.target(mu, predicted * primal, predicted * dual)
    change, linear = newton.step(pair.point + target - residual)
    primal, dual = linear + residual, target - linear - residual
    length = _TO_BOUNDARY / max(_TO_BOUNDARY, pair.reach(primal, dual))
    step = length * change
    blocks = newton.moved(step)
    for tries in range(_MOST_TRIES):
        if pair.reach(blocks - pair.point) < (2 + _TO_BOUNDARY) / 3:
            return step, blocks, pair.point + length * dual
        length *= _BACKTRACKING if tries else 1.0
        step, blocks = newton.nearest(length * change, pair.point + length * primal)
    raise np.linalg.LinAlgError("no step keeps the blocks definite")


class _Normalised:
    """The pencil in independent variables, of which the last is the constant 1, with 1 - r/upper as a first sign.

    The pencil is homogeneous, so the sum of the diagonal entries that are free of r is fixed at its starting value.
    """

    def __init__(self, pencil: FloatPencil, start: Iterate, upper: float) -> None:
        rows, self.cone = pencil.at(start.rate), cone_of(pencil.cone.signs + 1, pencil.cone.sizes)
        kept, basis, inverse = independent_rows(rows)
        x = start.point if len(kept) == len(rows) else inverse @ (start.point @ rows @ basis)
        normal = pencil.scaled[0, kept] @ (pencil.cone.identity * ~pencil.scaled[1].any(axis=0))
        normal, points = normal / (normal @ x), np.eye(len(rows))[kept]
        pivot = abs(normal).argmax()
        constant = points[pivot] / normal[pivot]
        self.lift = np.vstack([np.delete(points - np.outer(normal, constant), pivot, axis=0), constant])
        """The pencil's point for each variable, as rows."""
        self.origin, self.start = pencil.origin, np.append(np.delete(x, pivot), 1.0)
        self.scaling = Scaling(np.append(1.0, pencil.scaling.signs), pencil.scaling.blocks)
        below_upper = np.zeros((2, len(kept), 1))
        below_upper[:, -1, 0] = 1 - pencil.origin / upper, -1 / upper
        table = np.concatenate([below_upper, self.lift @ pencil.table], axis=-1)
        self._signs, self._matrices = table[..., : self.cone.signs], self.cone.matrices(table)

    def rescale(self, change: Scaling, rate: float) -> tuple[Array, Array]:
        """Apply one more scaling, always to the original data, and return A + rate * B and B after it."""
        self.scaling = self.scaling.then(change)
        fixed, rated = self.cone.scaled(self._signs, self._matrices, self.scaling)
        return fixed + (rate - self.origin) * rated, rated

    def centre(self, rate: float) -> Array:
        """A point near the analytic centre at this rate, by Newton's method on -log det S. The scaling makes its S = I.

        There Z = I nearly solves the dual equations. From a start without that, the path can lose its way.
        """
        cone, x = self.cone, self.start.copy()
        blocks = x @ self.rescale(cone.unscaled, rate)[0]
        for steps_left in reversed(range(_MOST_CENTRINGS)):
            basis, inverse = orthonormalised(self.rescale(cone.to_identity(blocks, 0.0), rate)[0][:-1])
            weights = cone.identity @ basis
            if weights @ weights < 1 or not steps_left:
                break
            step = basis @ weights
            values = np.append(np.linalg.eigvalsh(cone.matrices(step)), step[: cone.signs])
            lengths = _LENGTHS / max(-values.min(), _LENGTHS[-1])
            length = lengths[np.log1p(np.outer(lengths, values)).sum(axis=1).argmax()]
            x[:-1] += length * (inverse @ weights)
            blocks = cone.identity + length * step
        return x


def follow(pencil: FloatPencil, start: Iterate, upper: float, accuracy: float) -> Iterator[Iterate]:
    """Iterates from a strictly feasible start, until the gap is this share of the rate or doubles run out.

    The pencil has no equalities. The rate stays below `upper`.
    """
    with suppress(np.linalg.LinAlgError):
        problem, rate, weight = _Normalised(pencil, start, upper), start.rate, 0.0
        x, primal, dual = problem.centre(rate), problem.cone.identity, problem.cone.identity
        for _ in range(_MOST_STEPS):
            rescaling, pair = problem.cone.nesterov_todd(primal, dual)
            newton = _Newton(pair, *problem.rescale(rescaling, rate), x, weight)
            if not np.linalg.norm(newton.residual * pair.relative) < _LOST:
                return
            weight, scaling = newton.weight, problem.scaling
            gap = pair.gap / weight
            yield Iterate(rate, x @ problem.lift, gap, Scaling(scaling.signs[1:], scaling.blocks))
            if gap < accuracy * rate:
                return
            # The last step aims at half of the accuracy and no further, to leave room for rounding.
            change, primal, dual = _advance(newton, newton.mu * (accuracy * rate / 2) / gap)
            x[:-1] += change[:-1]
            rate += float(change[-1])
