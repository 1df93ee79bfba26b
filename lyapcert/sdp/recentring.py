"""High-precision recentring, for an LMI or pencil whose solutions are too thin for doubles.

A scaling that floats found is applied to the exact data in many bits, and the variables are made orthonormal again.
Rounded to doubles after that, the problem is well conditioned near the last point, and the solver can go on from there.
"""

from __future__ import annotations

from copy import copy
from decimal import Decimal
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq

from lyapcert.exact.linear import ZERO, Combination, Subspace
from lyapcert.exact.scalars import enclose, precision
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.cone import Array, Scaling
from lyapcert.sdp.faces import presolve
from lyapcert.sdp.lmi import SCALE, Lmi, has_rate, variable_of
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.pencil import FloatPencil, Margin
from lyapcert.sdp.rounding import holds
from lyapcert.sdp.tolerances import CLEARLY_NEGATIVE, NOISE_LEVEL

_MOST_VARIABLES = 120
"""The work in many bits grows as the cube of this, and is about a second here."""
_BITS = 256
"""Enough for every round of recentring to cancel twenty bits, and still leave a double."""
_ROUNDINGS = (12, 14, 17, 21, 30, 70)
"""The digits that a solution keeps, from the shortest proof to the safest."""
_MOST_ROUNDS = 7
"""Each round widens a margin by up to a million."""
_PASSES = 3
"""Each pass of orthonormalisation removes what the rounding of the last one left."""
_LEAST_SINGULAR = 1e-14
"""Doubles know no smaller singular value. The next pass sees what is left."""


def _product(left: Array, right: Array) -> Array:
    """The product of two matrices of balls or floats, as exact midpoints."""
    product = (arb_mat(left.tolist()) * arb_mat(right.tolist())).mid()
    return np.array(product.entries(), object).reshape(len(left), -1)


def is_affordable(numeric: Numeric) -> bool:
    """Whether a `PrecisePencil` can be made of it, and soon."""
    return not numeric.lmi.equalities and len(numeric.variables) <= _MOST_VARIABLES


class PrecisePencil:
    """The pencil of a `Numeric` without equalities, in many bits. `floats` is its present form in doubles."""

    def __init__(self, numeric: Numeric, rate: fmpq = ZERO) -> None:
        """Only variables that are independent at this rate are kept. Call `recentred` before anything else."""
        self.cone, self.lmi, self.backend = numeric.pencil.cone, numeric.lmi, numeric.backend
        self.variables = sorted(Subspace(self.lmi.at(rate).entries.values()).pivots)
        column = {key: index for index, key in enumerate(self.variables)}
        self._signs = np.full((2, len(column), self.cone.signs), arb(0), object)
        self._blocks = np.full((2, len(column), *self.cone.place.shape), arb(0), object)
        self._lift = np.eye(len(column))
        self.floats = numeric.pencil
        places: dict[Any, tuple[int | None, int]] = {row: (None, i) for i, row in enumerate(numeric.signs)}
        places |= {row: (block, i) for block, rows in enumerate(numeric.blocks) for i, row in enumerate(rows)}
        scale = dict(zip(places, numeric.row_scale.tolist(), strict=True))
        with precision(_BITS):
            for (first, second), entry in self.lmi.entries.items():
                (block, i), (_, j) = places[first], places[second]
                for key in (key for key in entry if variable_of(key) in column):
                    part = int(has_rate(key)), column[variable_of(key)]
                    value = enclose(entry[key]) * scale[first] * scale[second]
                    if block is None:
                        self._signs[*part, i] = value
                    else:
                        self._blocks[*part, block, i, j] = self._blocks[*part, block, j, i] = value

    def recentred(self, scaling: Scaling, rate: fmpq) -> PrecisePencil:
        """The pencil after this scaling, in variables that are orthonormal at this rate."""
        new = copy(self)
        with precision(_BITS):
            new._signs, new._blocks = self._signs * scaling.signs, self._blocks.copy()
            for block, size in enumerate(self.cone.sizes):
                part, basis = new._blocks[:, :, block, :size, :size], scaling.blocks[block, :size, :size]
                for _ in ("on the right", "on the left"):
                    part[...] = _product(part.reshape(-1, size), basis).reshape(part.shape).mT
            for _ in range(_PASSES):
                rows = new._at(rate)
                norms = np.linalg.norm(rows, axis=1)
                left, singular, _ = np.linalg.svd(rows / norms[:, None], full_matrices=False)
                new._mix(left.T / norms / np.maximum(singular, _LEAST_SINGULAR)[:, None])
                if singular[-1] > _LEAST_SINGULAR**0.5:
                    break
            table = np.array([new._at(rate), new._rounded(new._signs[1], new._blocks[1])])
        new.floats = FloatPencil(self.cone, table, table[..., :0], origin=float(rate))
        return new

    def _rounded(self, signs: Array, blocks: Array) -> Array:
        return self.cone.packed(signs.astype(float), blocks.astype(float))

    def _at(self, rate: fmpq) -> Array:
        return self._rounded(*(fixed + rated * enclose(rate) for fixed, rated in (self._signs, self._blocks)))

    def _mix(self, mixing: Array) -> None:
        """Take these combinations of the variables as the new ones."""
        for part in (*self._signs, *self._blocks):
            if part.size:
                part[...] = _product(mixing, part.reshape(len(part), -1)).reshape(part.shape)
        self._lift = _product(mixing, self._lift)

    def widened(self, scaling: Scaling, rate: fmpq) -> tuple[PrecisePencil, Margin] | None:
        """The pencil recentred by this scaling, and again until its margin at this rate is clearly positive."""
        pencil = self
        for _ in range(_MOST_ROUNDS):
            pencil = pencil.recentred(scaling, rate)
            margin = pencil.floats.margin(self.backend.solve, float(rate))
            if margin is None or margin.value < CLEARLY_NEGATIVE:
                return None
            if margin.value > NOISE_LEVEL:
                return pencil, margin
            scaling = pencil.floats.recentred(margin.primal).scaling
        return None

    def row(self, function: Combination) -> Array:
        """A linear function of the LMI's variables, on the points of `floats`."""
        with precision(_BITS):
            coefficients = np.array([[enclose(function.get(key, ZERO))] for key in self.variables], object)
            return _product(self._lift, coefficients)[:, 0].astype(float)

    def exact(self, point: Array, lmi: Lmi) -> Combination | None:
        """A point of `floats`, at a scale of 1, in the shortest decimals that solve the LMI."""
        with precision(_BITS):
            values = _product(point[None], self._lift)[0]
            if not (scale := values[self.variables.index(SCALE)]) > 0:
                return None
            values = values / scale
        for digits in _ROUNDINGS:
            decimals = (Decimal(value.mid().str(digits, radius=False)) for value in values)
            fractions = (fmpq(*value.as_integer_ratio()) for value in decimals)
            if holds(lmi, candidate := Combination().add(dict(zip(self.variables, fractions, strict=True)))):
                return candidate
        return None


def thin_point(lmi: Lmi, backend: Backend) -> Combination | None:
    """An exact solution with definite blocks, on the face that presolving finds. None proves nothing."""
    if (face := presolve(lmi)) is None:
        return None
    numeric = Numeric(face.lmi.without_dependent_rows(), backend)
    if len(Subspace(numeric.lmi.entries.values()).pivots) > _MOST_VARIABLES:
        return None
    if (found := PrecisePencil(numeric).widened(numeric.pencil.scaling, ZERO)) is None:
        return None
    precise, margin = found
    return (point := precise.exact(margin.point, numeric.lmi)) and face.solved.complete(point)
