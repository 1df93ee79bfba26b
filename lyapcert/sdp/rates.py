"""The greatest rate r at which an exact pencil (A + r B) x has a solution x with definite blocks.

First a face and a small rate are found at which the pencil is strictly solvable. From there the back end raises the
rate. If doubles run out on the way, the pencil is recentred in high precision and the back end goes on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from flint import fmpq

from lyapcert.exact.linear import ONE, Combination, Subspace
from lyapcert.exact.scalars import Scalar
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.bisection import bracket
from lyapcert.sdp.cone import Array
from lyapcert.sdp.lmi import SCALE, Lmi, at_rate, has_rate
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.pencil import Iterate
from lyapcert.sdp.recentring import PrecisePencil, is_affordable
from lyapcert.sdp.recognition import decimal
from lyapcert.sdp.rounding import Preference, rounded
from lyapcert.sdp.start import Start, find_start, start_at
from lyapcert.sdp.tolerances import RATE_ACCURACY, ROUGH

_UNBOUNDED = 2.0**20
"""A rate this many times the natural one is taken for a sign that there is no greatest."""
_MOST_RESTARTS = 4
"""One is nearly always enough, since each brings sixteen more digits."""
_GAIN = 100
"""Without high precision, a bracket narrows the gap by at most this factor before rounding errors rule."""
_DIGITS = 13
"""Rounding a rate to these digits moves it far less than the last iterate's distance from the boundary."""
_TOLERANCES = (1e-13, 1e-16)
"""A point that is 1e-9 inside the cone survives one of these roundings, unless the problem is ill conditioned."""
_EARLY, _FADED = 1e-3, 1e-2
"""From a relative gap of the first to the end, a scale that tends to zero shrinks by more than the second."""
_BLEND = 3e-2
"""The share of the central point that takes the preferred one off the boundary."""
_COST_ACCURACY = 2e-6
"""With a cost that share is this small, since the cost rises by about as much."""


class _Doubles:
    """A `Numeric`, with the methods of a `PrecisePencil`."""

    def __init__(self, numeric: Numeric) -> None:
        self.numeric, self.floats = numeric, numeric.pencil

    def row(self, function: Combination) -> Array:
        return self.numeric.row(function) * self.numeric.scale

    def exact(self, point: Array, lmi: Lmi) -> Combination | None:
        return rounded(lmi, Subspace(lmi.equalities), self.numeric, point * self.numeric.scale, _TOLERANCES)


class _Found(NamedTuple):
    """An iterate, and the form of the pencil in whose variables it is given."""

    form: _Doubles | PrecisePencil
    iterate: Iterate


class MaximalRate:
    """The outcome of `maximise_rate`. All of it is a guess until a solution has been checked.

    `numeric` is the pencil on its face, in the variables that `solved` leaves free.
    """

    def __init__(self, start: Start, upper: float, accuracy: float, report: Callable[[float], None] | None) -> None:
        self.numeric, self.solved, self.upper = start.numeric, start.solved, upper
        self._found: list[_Found] = []
        """In rising order of their rates."""
        backend = start.numeric.backend
        origin: _Found | None = _Found(start.precise or _Doubles(start.numeric), start.iterate)
        for restarts in range(1 + _MOST_RESTARTS):
            if origin is None:
                break
            iterates = backend.maximise_rate(origin.form.floats, origin.iterate, upper, accuracy)
            last = self._keep(origin, iterates, report)
            if last.gap <= 2 * accuracy * last.rate or (restarts and last.rate == origin.iterate.rate):
                break
            if not is_affordable(self.numeric):
                # Margins at fixed rates bear more rounding error than the path does, and so gain a digit or two.
                pencil, near = origin.form.floats.with_scaling(last.scaling), min(upper, last.rate + 2 * last.gap)
                iterates = bracket(backend.solve, pencil, last, near, max(accuracy, last.gap / last.rate / _GAIN))
                self._keep(self._found.pop(), iterates, report)
                break
            origin = self._in_high_precision(self._found[-1])

    def _keep(self, origin: _Found, iterates: Iterable[Iterate], report: Callable[[float], None] | None) -> Iterate:
        """Keep the iterates that beat all before them. Returns the best, with the gap that was left at the end."""
        form, best = origin
        self._found.append(origin)
        for iterate in iterates:
            best = iterate if iterate.rate >= best.rate else self._found.pop().iterate._replace(gap=iterate.gap)
            self._found.append(_Found(form, best))
            if report:
                report(best.rate)
        return best

    def _in_high_precision(self, found: _Found) -> _Found | None:
        """A strictly feasible point at the same rate, after recentring on the iterate in high precision."""
        if not is_affordable(self.numeric):
            return None
        form, iterate = found
        rate = decimal(iterate.rate, _DIGITS)
        precise = form if isinstance(form, PrecisePencil) else PrecisePencil(self.numeric, rate)
        if (widened := precise.widened(iterate.scaling, rate)) is None:
            return None
        precise, margin = widened
        return _Found(precise, Iterate(float(rate), margin.point, iterate.gap, precise.floats.scaling))

    @property
    def rate(self) -> fmpq:
        """The greatest rate that was found solvable."""
        return decimal(self._found[-1].iterate.rate, _DIGITS)

    @property
    def estimate(self) -> float:
        """The best guess at the supremum."""
        last = self._found[-1].iterate
        return min(last.rate + min(last.gap, ROUGH * last.rate) / 2, self.upper)

    def loses_its_scale(self) -> bool:
        """Whether the scale fades with the gap, relative to the other variables. Then the supremum is not attained."""
        iterates, unit = [x.iterate for x in self._found if x.form is self._found[0].form], Combination({SCALE: ONE})
        early = next((x for x in iterates if x.gap < _EARLY * x.rate), iterates[-1])
        before, after = (self._found[0].form.row(unit) @ x.point / abs(x.point).max() for x in (early, iterates[-1]))
        return bool(after < _FADED * before)

    def solutions(
        self, preference: Preference | None = None, cost_accuracy: float = _COST_ACCURACY
    ) -> Iterator[tuple[fmpq, Combination]]:
        """Rates with exact solutions of the pencil, from the greatest down.

        With a preference, the first has about the least cost or, if there is no cost, the greatest scale for its size.
        """
        for found in reversed(self._found):
            rate = decimal(found.iterate.rate, _DIGITS)
            points = self._roundings(found, rate, preference if found is self._found[-1] else None, cost_accuracy)
            if point := next(filter(None, points), None):
                pivots = self.solved.pivots.items()
                yield rate, point.add({key: at_rate(x, rate).at(point) for key, x in pivots if not has_rate(key)})

    def _roundings(
        self, found: _Found, rate: fmpq, preference: Preference | None, cost_accuracy: float
    ) -> Iterator[Combination | None]:
        """Attempts at an exact solution: the preferred one before the central one, and each first as it was found."""
        lmi, precise = self.numeric.lmi.at(rate), cache(lambda: self._in_high_precision(found))
        if preference is not None:
            cost = at_rate(self.solved.reduce(preference.cost), rate)
            yield self._preferred(found, cost, cost_accuracy, lmi)
            if again := precise():
                yield self._preferred(again, cost, cost_accuracy, lmi)
        yield found.form.exact(found.iterate.point, lmi)
        if again := precise():
            yield again.form.exact(again.iterate.point, lmi)

    def _preferred(self, found: _Found, cost: Combination, accuracy: float, lmi: Lmi) -> Combination | None:
        """The solution of least cost, or of least trace, at a scale of 1, moved a little towards the iterate."""
        form, (rate, centre, _, scaling) = found
        pencil = form.floats.with_scaling(scaling)
        blocks, unit = pencil.at(rate), form.row(Combination({SCALE: ONE}))
        trace, objective, share = blocks @ pencil.cone.identity, form.row(cost), accuracy
        if not cost:
            own = [index for index, row in enumerate(self.numeric.signs) if lmi.entries[row, row].keys() == {SCALE}]
            objective, accuracy, share = trace - blocks[:, own].sum(axis=1), ROUGH, _BLEND
        best = pencil.minimise(self.numeric.backend.solve, rate, objective, np.zeros((0, len(unit))), unit, accuracy)
        # They are mixed at one trace. At one scale, a centre with a tiny scale would swamp the other.
        return None if best is None else form.exact(best / (trace @ best) + share * centre / (trace @ centre), lmi)


def maximise_rate(
    pencil: Lmi,
    backend: Backend,
    upper: float | None = None,
    *,
    start: fmpq | None = None,
    accuracy: float = RATE_ACCURACY,
    units: Sequence[Scalar] = (),
    report: Callable[[float], None] | None = None,
) -> MaximalRate | None:
    """The greatest solvable rate up to `upper`, to this relative accuracy. None proves nothing.

    Args:
        start: a rate known to be strictly solvable. Without it, the face of the small rates is found first.
        units: numbers of which the entries of a null vector may be simple multiples.
        report: called with each rate that is reached.
    """
    if start is None:
        first = find_start(pencil, backend, upper, units)
    else:
        numeric = Numeric(pencil, backend, max(float(start), min(upper or 0.0, 1.0)))
        first = start_at(numeric, Subspace(), float(start)).start
    return None if first is None else MaximalRate(first, upper or _UNBOUNDED * first.numeric.rate, accuracy, report)
