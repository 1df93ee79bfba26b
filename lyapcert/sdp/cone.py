"""The cone of nonnegative numbers and semidefinite blocks, and the algebra of an interior-point step in it.

A point is one packed vector: the signs, and then each block's upper triangle by columns, with sqrt(2) on the entries
off the diagonal, so that the dot product of two vectors is the trace inner product. For speed, the blocks are unpacked
into one stack of matrices, padded with zeros to the largest size.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Scaling(NamedTuple):
    """A map of the cone onto itself: each sign s becomes g s, and each block S becomes G^T S G."""

    signs: Array
    blocks: Array

    def then(self, other: Scaling) -> Scaling:
        """This scaling followed by the other."""
        return Scaling(self.signs * other.signs, self.blocks @ other.blocks)


class Cone:
    """`signs` nonnegative numbers, and semidefinite blocks of these sizes. Get one from `cone_of`."""

    def __init__(self, signs: int, sizes: tuple[int, ...]) -> None:
        self.signs, self.sizes, self.degree = signs, sizes, signs + sum(sizes)
        count, width = len(sizes), max(sizes, default=1)
        entries = [(block, i, j) for block, size in enumerate(sizes) for j in range(size) for i in range(j + 1)]
        block, i, j = np.array(entries, int).reshape(-1, 3).T
        self.length = signs + len(entries)
        self._factors = np.where(i == j, 1.0, np.sqrt(2.0))
        self._in_stack = (block * width + i) * width + j
        self.place = np.zeros((count, width, width), int)
        """Where each entry of the stack is in a packed vector."""
        self.place[block, i, j] = self.place[block, j, i] = np.arange(signs, self.length)
        self.unpacking = np.zeros(self.place.shape)
        """The factor from a packed entry to that of the stack, which is 0 on the padding."""
        self.unpacking[block, i, j] = self.unpacking[block, j, i] = 1 / self._factors
        self._padding = np.eye(width) * (self.unpacking == 0)
        self.identity = np.append(np.ones(signs), i == j)
        # Eigenvalues are listed as the signs and then the rows of the stack. A packed entry lies between two of them.
        self._left, self._right = (np.append(np.arange(signs), signs + block * width + k) for k in (i, j))
        self.unscaled = Scaling(np.ones(signs), np.tile(np.eye(width), (count, 1, 1)))

    def matrices(self, packed: Array) -> Array:
        """The stack of blocks of a packed vector, or of each row of a matrix of them."""
        return packed.take(self.place, axis=-1) * self.unpacking

    def packed(self, signs: Array, matrices: Array) -> Array:
        """The packed vector with these signs and this stack of symmetric blocks, or one for each leading index."""
        flat = matrices.reshape(*signs.shape[:-1], self.place.size)
        return np.concatenate((signs, flat.take(self._in_stack, axis=-1) * self._factors), axis=-1)

    def blocks(self, packed: Array) -> list[Array]:
        """The blocks of a packed vector, each in its own size."""
        return [matrix[:size, :size] for matrix, size in zip(self.matrices(packed), self.sizes, strict=True)]

    def scaled(self, signs: Array, matrices: Array, scaling: Scaling) -> Array:
        """The packed image of these signs and blocks under a scaling."""
        return self.packed(signs * scaling.signs, scaling.blocks.mT @ matrices @ scaling.blocks)

    def least_eigenvalue(self, packed: Array) -> float:
        """The greatest s such that packed - s * identity is in the cone."""
        values = np.linalg.eigvalsh(self.matrices(packed) + self._padding * abs(packed).max())
        return float(min(values.min(initial=np.inf), packed[: self.signs].min(initial=np.inf)))

    def to_identity(self, packed: Array, floor: float) -> Scaling:
        """The scaling that takes this point to the identity, once its eigenvalues are raised to at least `floor`."""
        values, vectors = np.linalg.eigh(self.matrices(packed) + self._padding * (1 + 2 * abs(packed).sum()))
        roots = np.sqrt(np.maximum(values, floor))[:, None, :]
        return Scaling(1 / np.maximum(packed[: self.signs], floor), vectors / roots)

    def nesterov_todd(self, primal: Array, dual: Array) -> tuple[Scaling, ScaledPair]:
        """The scaling G with G^T S G = G^-1 Z G^-T = Λ diagonal, for a definite primal S and dual Z.

        With S = C C^T and C^T Z C = U Λ² U^T, it is G = Z C U Λ^(-3/2) (Todd, Toh and Tütüncü, "On the Nesterov-Todd
        direction in semidefinite programming", 1998). Raises LinAlgError if the point is not inside the cone.
        """
        factor = np.linalg.cholesky(self.matrices(primal) + self._padding)
        # The padding gets the greatest eigenvalues, so that it stays in the last columns.
        image = (self.matrices(dual) + self._padding * (2 * (primal @ dual))) @ factor
        squares, vectors = np.linalg.eigh(factor.mT @ image)
        signs = slice(self.signs)
        values = np.sqrt(np.concatenate((primal[signs] * dual[signs], squares.ravel())))
        if not values.min() > 0:
            raise np.linalg.LinAlgError("the point has left the cone")
        scaling = Scaling(values[signs] / primal[signs], image @ vectors * squares[:, None, :] ** -0.75)
        return scaling, ScaledPair(self, values[self._left], values[self._right])


@lru_cache(maxsize=256)
def cone_of(signs: int, sizes: tuple[int, ...]) -> Cone:
    """The cone of this shape. Its tables of indices are shared between the problems that have it."""
    return Cone(signs, sizes)


class ScaledPair:
    """A primal and a dual point that the scaling has made one diagonal point Λ. Steps are in the same coordinates."""

    def __init__(self, cone: Cone, left: Array, right: Array) -> None:
        self.cone, self.point = cone, left * cone.identity
        self.gap = float(self.point @ self.point)
        """<S, Z>, which is the degree of the cone times the barrier parameter mu."""
        self.relative = (left * right) ** -0.5
        """The factors that turn a step D into Λ^(-1/2) D Λ^(-1/2)."""
        self._inverse_mean = 2 / (left + right)

    def reach(self, *steps: Array) -> float:
        """The reciprocal of the greatest length a for which Λ + a * step is in the cone for each step, or 0."""
        relative = np.array(steps) * self.relative
        values = np.linalg.eigvalsh(self.cone.matrices(relative))
        return -float(min(values.min(initial=0.0), relative[:, : self.cone.signs].min(initial=0.0)))

    def target(self, mu: float, primal_step: Array, dual_step: Array) -> Array:
        """dS + dZ in Mehrotra's corrector, given the predictor's steps: the solution of Λ ∘ X = mu I - Λ² - dS ∘ dZ.

        Here A ∘ B = (A B + B A)/2 (Mehrotra, "On the implementation of a primal-dual interior point method", 1992).
        """
        cone = self.cone
        product = cone.matrices(primal_step) @ cone.matrices(dual_step)
        second_order = cone.packed(primal_step[: cone.signs] * dual_step[: cone.signs], (product + product.mT) / 2)
        return (mu * cone.identity - second_order) * self._inverse_mean - self.point
