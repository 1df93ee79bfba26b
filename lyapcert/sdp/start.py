"""A face of a pencil, and a small rate at which it is strictly solvable, from which to raise the rate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from lyapcert.exact.linear import Subspace
from lyapcert.exact.scalars import Scalar
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.faces import on_face_of, presolve
from lyapcert.sdp.lmi import Lmi
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.pencil import Iterate
from lyapcert.sdp.recentring import PrecisePencil, is_affordable
from lyapcert.sdp.recognition import decimal
from lyapcert.sdp.tolerances import NOISE_LEVEL

_SHARES = (0.23, 1.7e-2, 1.3e-4, 1.1e-7)
"""The rates that are tried, as shares of the natural one. None is a number at which a face is likely to change."""
_TINY = 1.37e-12
"""The exact reduction is done at this share of the upper bound, where the face is that of all small rates."""
_WITHOUT_BOUND = 1e-9
"""Stands in for that bound where there is none. Too small a rate only lengthens the numbers."""


class Start(NamedTuple):
    """The pencil on its face, in the variables that `solved` leaves free, and a strictly feasible point of it."""

    numeric: Numeric
    solved: Subspace
    iterate: Iterate
    precise: PrecisePencil | None = None
    """Where the point is too thin for doubles, the form of the pencil in whose variables it is given."""


class Attempt(NamedTuple):
    """A start if one was found, and otherwise perhaps a rate at which the margin on this face was zero."""

    start: Start | None
    zero_at: float | None = None
    face: tuple[Numeric, Subspace] | None = None


def start_at(numeric: Numeric, solved: Subspace, rate: float) -> Attempt:
    """Start from the point of greatest margin at this rate."""
    numeric.pencil, margin = numeric.pencil.close_margin(numeric.backend.solve, rate)
    if margin and margin.value > NOISE_LEVEL:
        return Attempt(Start(numeric, solved, Iterate(rate, margin.point, math.inf, numeric.pencil.scaling)))
    return Attempt(None, rate, (numeric, solved)) if margin and margin.value > -NOISE_LEVEL else Attempt(None)


def find_start(pencil: Lmi, backend: Backend, upper: float | None, units: Sequence[Scalar]) -> Start | None:
    """A start on the first of ever smaller faces that has one. The arguments are those of `maximise_rate`."""
    attempt = _on_exact_face(pencil, backend, upper)
    # A margin that stays at zero means a face that is smaller than it seemed, or very thin solutions.
    if not (attempt.zero_at and attempt.face):
        return attempt.start
    rate = decimal(attempt.zero_at, 3)
    guessed = on_face_of(pencil.at(rate), pencil, backend, units)
    start = _on_exact_face(guessed, backend, upper, singular=True).start if guessed else None
    return start or _in_high_precision(*attempt.face, rate)


def _in_high_precision(numeric: Numeric, solved: Subspace, rate: fmpq) -> Start | None:
    if not is_affordable(numeric) or not (
        widened := PrecisePencil(numeric, rate).widened(numeric.pencil.scaling, rate)
    ):
        return None
    precise, margin = widened
    return Start(numeric, solved, Iterate(float(rate), margin.point, math.inf, precise.floats.scaling), precise)


def _on_exact_face(pencil: Lmi, backend: Backend, upper: float | None, singular: bool = False) -> Attempt:
    """Reduce the face exactly, and lower the rate until it is solvable."""
    if (face := presolve(pencil.at(decimal(_TINY * (upper or _WITHOUT_BOUND), 3)))) is None:
        return Attempt(None)
    reduced, solved = pencil.restricted(face.rows()).eliminated()
    numeric = Numeric(reduced.without_dependent_rows() if singular else reduced, backend, upper)
    natural, zeros = numeric.rate, []
    for share in _SHARES:
        if share < _SHARES[1]:
            numeric = Numeric(numeric.lmi, backend, share * natural)
        if (attempt := start_at(numeric, solved, share * natural)).start:
            return attempt
        zeros += [attempt] if attempt.zero_at else []
    # The first may lie above the best rate, and at the last ones the rate's terms drown in the solver's error.
    return zeros[:2][-1] if zeros else Attempt(None)
