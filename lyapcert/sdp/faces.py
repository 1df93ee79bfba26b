"""Exact facial reduction: a diagonal entry that must be zero forces its row to zero."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lyapcert.exact.algebraic.numbers import Algebraic
from lyapcert.exact.linear import ONE, Combination, Subspace
from lyapcert.exact.scalars import Scalar, sign, to_float
from lyapcert.sdp.backends import Array, Backend
from lyapcert.sdp.lmi import SCALE, Lmi
from lyapcert.sdp.numeric import Margin, Numeric
from lyapcert.sdp.recognition import _relation, recognised, simple
from lyapcert.sdp.tolerances import NOISE_LEVEL

_DIAGONAL = 1 << 40
_WORK = 400_000
"""Bounds the pivots on a large tableau, whose face the solver's dual shows sooner."""


@dataclass(frozen=True)
class Face:
    """An LMI with no equalities in the variables that `solved` leaves free. Its diagonal can be positive."""

    lmi: Lmi
    solved: Subspace

    def rows(self) -> set[int]:
        return {i for i, j in self.lmi.entries if i == j}


def presolve(lmi: Lmi, solved: Subspace | None = None) -> Face | None:
    """None if only solutions with a zero scale remain."""
    solved = solved.copy() if solved else Subspace()
    entries, equalities = lmi.entries, lmi.equalities
    while True:
        for equality in sorted(equalities, key=len):
            solved.impose(equality)
        if SCALE in solved.pivots:
            return None
        entries = {position: reduced for position, entry in entries.items() if (reduced := solved.reduce(entry))}
        diagonal = {i: entry for (i, j), entry in entries.items() if i == j}
        zero = {row for position in entries for row in position} - diagonal.keys() or forced_zeros(diagonal)
        if not zero:
            return Face(Lmi(entries), solved)
        equalities = [entry for position, entry in entries.items() if not zero.isdisjoint(position)]


def forced_zeros(values: Mapping[int, Combination]) -> set[int]:
    """Some of these nonnegative values of which a positive combination vanishes; none if none are found.

    This is the simplex method on "every value >= 1", with Bland's rule. A row that cannot be raised is the proof.
    """
    tableau, basic = Subspace(), {}
    labels = sorted(values, key=lambda label: len(values[label]))
    for slack, label in enumerate(labels, _DIAGONAL):
        row = tableau.reduce(values[label])
        if free := [key for key in row if key < _DIAGONAL]:
            tableau.solve(row - Combination({slack: ONE}), max(free))
        else:
            basic[slack] = row
    tableau.pivots = basic
    for _ in range(2 + _WORK // len(labels) ** 2 if labels else 0):
        short = [slack for slack, row in tableau.pivots.items() if sign(sum(row.values(), -ONE)) < 0]
        if not short:
            return set()
        stuck = [slack for slack in short if all(sign(value) < 0 for value in tableau.pivots[slack].values())]
        if stuck:
            return {labels[key - _DIAGONAL] for slack in stuck for key in (slack, *tableau.pivots[slack])}
        row = tableau.pivots.pop(min(short))
        tableau.solve(row - Combination({min(short): ONE}), min(key for key, value in row.items() if sign(value) > 0))
    return set()


@dataclass(frozen=True)
class Interior:
    """A face on which every block can be definite, and a point that shows it."""

    face: Face
    numeric: Numeric
    margin: Margin


def interior(
    lmi: Lmi,
    backend: Backend,
    units: Sequence[Scalar] = (),
    solved: Subspace | None = None,
    singular: bool = False,
    guesses: int = 12,
) -> Interior | None:
    """Reduce the face, exactly where possible and by guessed null vectors after that. None proves nothing."""
    while face := presolve(lmi, solved):
        if singular:
            face = Face(face.lmi.without_dependent_rows(), face.solved)
        numeric = Numeric(face.lmi, backend)
        if (margin := numeric.margin()) is None or margin.value < -30 * NOISE_LEVEL:
            return None
        if margin.value > NOISE_LEVEL:
            return Interior(face, numeric, margin)
        vectors, guesses = null_vectors(numeric, margin, units) if guesses > 0 else [], guesses - 1
        if singular and not vectors:
            return None
        lmi, solved, singular = face.lmi.annihilating(vectors), face.solved, True
    return None


def on_face_of(wide: Lmi, lmi: Lmi, backend: Backend) -> Lmi | None:
    """The LMI with the null vectors that a wider one seems to force, where they stand out. None if there are none."""
    reduced = None
    for _ in range(7):
        if not (face := presolve(wide)):
            break
        numeric = Numeric(face.lmi.without_dependent_rows(), backend)
        if (margin := numeric.margin()) is None or abs(margin.value) > NOISE_LEVEL:
            break
        if not (vectors := null_vectors(numeric, margin)):
            break
        wide, reduced = (one.restricted(face.rows()).annihilating(vectors) for one in (wide, reduced or lmi))
    return reduced


def null_vectors(numeric: Numeric, margin: Margin, units: Iterable[Scalar] = ()) -> list[Combination]:
    """What every solution seems to annihilate, where the margin is zero. Coordinates, which are safest, come alone.

    Only the dual's large directions are taken. Its small ones converge slowly, and show on the next face.
    """
    (signs, *primals), (dual_signs, *duals) = numeric.split(margin.primal), numeric.split(margin.dual)
    forced = (signs < 1e-5) & (dual_signs > np.maximum(1e3 * abs(signs), 1e-3))
    coordinates = [Combination({row: ONE}) for row, zero in zip(numeric.signs, forced, strict=True) if zero]
    vectors: list[Combination] = []
    first = len(signs)
    for rows, basis, primal, dual in zip(numeric.blocks, numeric.centre[1:], primals, duals, strict=True):
        values, directions = np.linalg.eigh(dual)
        slack = abs((directions * (primal @ directions)).sum(axis=0))
        forced = (slack < 1e-5) & (values > np.maximum(1e3 * slack, 1e-3))
        for pivot, balanced in _echelon((basis @ directions[:, forced]).T):
            vector = balanced * numeric.row_scale[first : first + len(rows)]
            ratios = {rows[i]: float(vector[i] / vector[pivot]) for i in np.flatnonzero(abs(balanced) > 4e-3)}
            guess = numeric.lmi.kernel_on(ratios) or Combination({row: _ratio(x, units) for row, x in ratios.items()})
            (coordinates if len(guess) == 1 else vectors).append(guess)
        first += len(rows)
    return coordinates or vectors


def _ratio(value: float, units: Iterable[Scalar]) -> Scalar:
    if found := recognised(value, 3e-6, units, 1e-3):
        return found
    for unit in units:
        if (
            isinstance(unit, Algebraic)
            and (factors := _relation([value, 1.0, to_float(unit)], 1e-5, 0.03))
            and factors[0]
        ):
            return -(unit * factors[2] + factors[1]) / factors[0] or simple(value, 1e-4)
    return recognised(value, 1e-2, (), 0.03) or simple(value, 1e-4)


def _echelon(vectors: Array) -> list[tuple[int, Array]]:
    """The same span, with a 1 in each vector where the others have 0."""
    pivots = []
    for index in range(len(vectors)):
        pivots.append(int(abs(vectors[index]).argmax()))
        unit = vectors[index] / vectors[index, pivots[-1]]
        vectors = vectors - np.outer(vectors[:, pivots[-1]], unit)
        vectors[index] = unit
    return list(zip(pivots, vectors, strict=True))
