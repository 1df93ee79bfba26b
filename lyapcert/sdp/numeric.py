"""An exact LMI or pencil in floats, balanced so that the search does not depend on the problem's units."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lyapcert.checker.obligations import blocks
from lyapcert.exact.scalars import Scalar, Unsupported, to_float
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.cone import Array, cone_of
from lyapcert.sdp.lmi import Lmi, has_rate, variable_of
from lyapcert.sdp.pencil import FloatPencil, Margin
from lyapcert.sdp.tolerances import RECENTRING_FLOOR, ROUGH, SOLVER_ERROR

MOST_BYTES = 750_000_000
"""The memory that one program may take, which leaves the whole process under 1 GB."""
_COPIES_OF_BLOCKS, _COPIES_OF_ROWS = 8, 10
"""How many arrays of each variable's full blocks, and of its packed row, the path holds at its peak, as measured."""
_RIDGE = 1e-7
"""Rows and variables can trade a factor, so the fit of their sizes needs a slight pull towards 1."""


def bytes_needed(variables: int, signs: int, sizes: Sequence[int]) -> int:
    """About the peak memory of the default solver, on a program with these signs and blocks."""
    full, packed = len(sizes) * max(sizes, default=0) ** 2, signs + sum(size * (size + 1) // 2 for size in sizes)
    return 8 * variables * (_COPIES_OF_BLOCKS * full + _COPIES_OF_ROWS * packed)


class Numeric:
    """The LMI as `pencil`, whose rows are multiplied by `row_scale` and whose variables are in units of `scale`.

    Points and linear functions that go in or out are in the LMI's own variables, in the order of `variables`.
    `signs` are the rows that meet no other, and `blocks` the groups of the rest.
    """

    def __init__(self, lmi: Lmi, backend: Backend, rate: float | None = None, level: bool = False) -> None:
        """`rate` is the size of the rates to come; without one it is fitted too, and the attribute gives it.

        With `level`, each diagonal's largest coefficient is made 1, for entries that hold negligible terms.
        """
        self.lmi, self.backend, self.variables = lmi, backend, lmi.variables()
        self._column = {key: index for index, key in enumerate(self.variables)}
        groups = blocks(lmi.entries)
        self.signs = [group[0] for group in groups if len(group) == 1]
        self.blocks = [group for group in groups if len(group) > 1]
        sizes = tuple(map(len, self.blocks))
        if bytes_needed(len(self.variables), len(self.signs), sizes) > MOST_BYTES:
            raise Unsupported(f"an SDP with {len(self.variables):,} unknowns would need more than 1 GB")
        cone = cone_of(len(self.signs), sizes)
        i, j, place, rated, variable, values = self._coefficients()
        height = cone.degree + len(lmi.equalities)
        row_scale, self.scale, self.rate = _balance(i, j, variable, rated, values, height, len(self.variables), rate)
        if level:
            largest = np.zeros(height)
            np.maximum.at(largest, i[i == j], abs(values * self.scale[variable])[i == j])
            row_scale = np.where(largest > 0, largest, row_scale**-2) ** -0.5
        self.row_scale = row_scale[: cone.degree]
        table = np.zeros((2, len(self.variables), cone.length + len(lmi.equalities)))
        packing = np.where(i == j, 1.0, np.sqrt(2.0))
        table[rated, variable, place] = values * row_scale[i] * self.scale[variable] * row_scale[j] * packing
        self.pencil = FloatPencil(cone, table[..., : cone.length], table[..., cone.length :])

    def _coefficients(self) -> tuple[Array, ...]:
        """For each coefficient: its two rows, its packed place, whether it has the rate, its variable and its value.

        An equality counts as one more diagonal entry, after the blocks.
        """
        cells: dict[object, tuple[int, int, int]] = {}
        first = 0
        for rows in (*([row] for row in self.signs), *self.blocks):
            for j, column in enumerate(rows):
                for i, row in enumerate(rows[: j + 1]):
                    cells[row, column] = first + i, first + j, len(cells)
            first += len(rows)
        parts = [(cells[position], entry) for position, entry in self.lmi.entries.items()]
        parts += [((first + n, first + n, len(cells) + n), equality) for n, equality in enumerate(self.lmi.equalities)]
        indices = np.repeat(np.array([cell for cell, _ in parts], int).reshape(-1, 3), [len(x) for _, x in parts], 0)
        keys = np.array([key for _, part in parts for key in part], int)
        values = np.array([x if isinstance(x, float) else to_float(x) for _, part in parts for x in part.values()])
        if not (np.isfinite(values).all() and values.all()):
            raise Unsupported("the numbers of this problem are beyond the range of floating point")
        variable = np.searchsorted(self.variables, np.maximum(keys, ~keys))
        return *indices.T, (keys < 0).astype(int), variable, values

    def recentre(self, primal: Array, floor: float = RECENTRING_FLOOR) -> None:
        """Change the basis so that these packed blocks become the identity."""
        self.pencil = self.pencil.recentred(primal, floor)

    def blocks_at(self, point: Array, rate: float) -> Array:
        """The packed blocks at a point."""
        return point / self.scale @ self.pencil.at(rate)

    def margin(self, rate: float = 0.0, accuracy: float = ROUGH) -> Margin | None:
        """The greatest s with every block >= s I at total trace 1. None if the solver fails."""
        found = self.pencil.margin(self.backend.solve, rate, accuracy)
        return found and replace(found, point=found.point * self.scale)

    def row(self, combination: Mapping[int, Scalar], rate: float = 0.0) -> Array:
        """A linear function of the variables, which `@ point` evaluates."""
        row = np.zeros(len(self.variables))
        for key, value in combination.items():
            if (column := self._column.get(variable_of(key))) is not None:
                row[column] += to_float(value) * (rate if has_rate(key) else 1.0)
        return row

    def sign_rows(self, rate: float) -> Array:
        """The sign constraints as such functions, balanced."""
        fixed, rated = self.pencil.table[..., : len(self.signs)]
        return (fixed + rate * rated).T / self.scale

    def minimise(
        self, cost: Array, norm: Array, unit: Array, rate: float = 0.0, accuracy: float = SOLVER_ERROR
    ) -> Array | None:
        """A positive multiple of the point with unit @ point = 1 that has the least cost @ point + |norm @ point|_1."""
        cost, norm, unit = (function * self.scale for function in (cost, norm, unit))
        found = self.pencil.minimise(self.backend.solve, rate, cost, norm, unit, accuracy)
        return None if found is None else found * self.scale


def _balance(
    i: Array, j: Array, variable: Array, rated: Array, values: Array, height: int, count: int, rate: float | None
) -> tuple[Array, Array, float]:
    """Powers of two for rows and variables that bring all entries near 1, by least squares on their logarithms.

    This is the scaling of Curtis and Reid ("On the automatic scaling of matrices for Gaussian elimination", 1972).
    Without a rate, the fit also gives the size of one, which makes the search independent of the unit of time.
    """
    total, logarithms = height + count + 1, np.log2(abs(values))
    unknowns = np.array([i, j, height + variable, np.full_like(i, total - 1)])
    weights = np.ones(unknowns.shape)
    weights[3] = 0 if rate else rated
    if rate:
        logarithms = logarithms + rated * np.log2(rate)
    pairs = unknowns[:, None] * total + unknowns
    products = np.bincount(pairs.ravel(), (weights[:, None] * weights).ravel(), total * total)
    normal = products.reshape(total, total) + _RIDGE * np.eye(total)
    right = -np.bincount(unknowns.ravel(), (weights * logarithms).ravel(), total)
    powers = 2.0 ** np.round(np.linalg.solve(normal, right))
    return powers[:height], powers[height:-1], rate or float(powers[-1])
