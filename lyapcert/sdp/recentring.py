"""A point of an LMI whose solutions are too thin for floats, by recentring it in high precision between solves."""

from __future__ import annotations

import numpy as np
from flint import arb, arb_mat

from lyapcert.exact.balls import midpoint
from lyapcert.exact.linear import ONE, ZERO, Combination, Subspace
from lyapcert.exact.scalars import enclose, precision
from lyapcert.sdp.backends import Array, Backend, packed
from lyapcert.sdp.faces import Face, presolve
from lyapcert.sdp.lmi import SCALE, Lmi
from lyapcert.sdp.numeric import Numeric, greatest_margin
from lyapcert.sdp.rounding import holds
from lyapcert.sdp.tolerances import NOISE_LEVEL

MOST_VARIABLES = 120
_BITS, _ROUNDS, _FLOOR = 192, 7, 1e-6


def thin_point(lmi: Lmi, backend: Backend) -> Combination | None:
    """An exact solution with definite blocks, on the face that presolving finds. None proves nothing."""
    if (face := presolve(lmi)) is None:
        return None
    face = Face(face.lmi.without_dependent_rows(), face.solved)
    variables = sorted(Subspace(face.lmi.entries.values()).pivots)
    if len(variables) > MOST_VARIABLES:
        return None
    with precision(_BITS):
        frame = _Frame(face.lmi, variables, Numeric(face.lmi, backend))
        if (values := frame.solve(backend)) is None:
            return None
        ratios = [value / values[variables.index(SCALE)] for value in values]
    for bits in (40, 70, _BITS):
        with precision(bits):
            point = face.solved.complete(
                {**dict(zip(variables, (midpoint(+x) for x in ratios), strict=True)), SCALE: ONE}
            )
        if holds(face.lmi, point):
            return point
    return None


def _floats(matrix: arb_mat) -> Array:
    return np.array([float(x) for x in matrix.entries()]).reshape(matrix.nrows(), matrix.ncols())


class _Frame:
    """Each part has a row for each variable, with the entries of one block; the first holds the signs."""

    def __init__(self, lmi: Lmi, variables: list[int], balanced: Numeric) -> None:
        self.sizes, self.signs = balanced.sizes, len(balanced.signs)
        rows = [*balanced.signs, *(row for block in balanced.blocks for row in block)]
        scale = dict(zip(rows, map(arb, balanced.row_scale.tolist()), strict=True))
        cells = [[(i, i) for i in balanced.signs], *([(i, j) for i in rows for j in rows] for rows in balanced.blocks)]

        def entry(i: int, j: int, key: int) -> arb:
            factor = lmi.entries.get((min(i, j), max(i, j)), Combination()).get(key, ZERO)
            return enclose(factor) * scale[i] * scale[j] if factor else arb(0)

        self.parts = [arb_mat([[entry(i, j, key) for i, j in part] for key in variables]) for part in cells]
        self.lift = arb_mat(np.eye(len(variables)).tolist())
        self.identity, self.split = balanced.identity, balanced.split

    def _columns(self) -> Array:
        signs, *blocks = map(_floats, self.parts)
        return np.hstack([signs, *(packed(x.reshape(-1, n, n)) for x, n in zip(blocks, self.sizes, strict=True))]).T

    def _orthonormal(self) -> Array:
        """Each pass removes what the rounding of the last one left."""
        for _ in range(3):
            columns = self._columns()
            norms = np.linalg.norm(columns, axis=0)
            _, singular, directions = np.linalg.svd(columns / norms, full_matrices=False)
            if singular[-1] > 0.5 and abs(norms - 1).max() < 0.5:
                return columns
            mixing = arb_mat((directions / norms / np.maximum(singular, 1e-14)[:, None]).tolist())
            self.parts, self.lift = [(mixing * part).mid() for part in self.parts], (mixing * self.lift).mid()
        return self._columns()

    def _recentre(self, primal: Array) -> None:
        signs, *matrices = self.split(primal)
        parts = [self.parts[0] * arb_mat(np.diag(1 / np.maximum(signs, _FLOOR)).tolist())]
        for part, size, matrix in zip(self.parts[1:], self.sizes, matrices, strict=True):
            values, vectors = np.linalg.eigh(matrix)
            basis = arb_mat((vectors / np.sqrt(np.maximum(values, _FLOOR))).tolist())
            parts.append(
                arb_mat([(basis.transpose() * arb_mat(size, size, row) * basis).entries() for row in part.tolist()])
            )
        self.parts = parts

    def solve(self, backend: Backend) -> list[arb] | None:
        """Maximise the margin at trace 1, until it is clearly positive or clearly negative."""
        for _ in range(_ROUNDS):
            columns = self._orthonormal()
            found = greatest_margin(columns, self.identity, self.signs, self.sizes, backend)
            if found is None or found[0] < -100 * NOISE_LEVEL:
                return None
            margin, weights, _ = found
            if margin > 3 * NOISE_LEVEL:
                return list((arb_mat([weights.tolist()]) * self.lift).entries())
            self._recentre(columns @ weights * self.identity.sum())
        return None
