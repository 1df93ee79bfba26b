"""The greatest rate at which a pencil is solvable, by Newton steps on its margin from the solvable side."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

from flint import fmpq

from lyapcert.exact.linear import Combination, Subspace
from lyapcert.exact.scalars import Scalar
from lyapcert.sdp.backends import Array, Backend
from lyapcert.sdp.faces import null_vectors, presolve
from lyapcert.sdp.lmi import SCALE, Lmi, at_rate
from lyapcert.sdp.numeric import Margin, Numeric
from lyapcert.sdp.recognition import decimal
from lyapcert.sdp.rounding import Preference, mixed, preferred, rounded
from lyapcert.sdp.tolerances import NOISE_LEVEL

_MOST_PROBES, _MOST_FACES = 100, 8
_UNBOUNDED = 2.0**20
"""A rate this many times the natural one is taken for a sign that there is no greatest."""
_SOLVER_ERROR = 1e-9
_BEYOND = 3e-7
_THIN = 2e-5
"""Below this margin the basis is recentred. Doing so earlier bends the margin, and Newton's steps with it."""


class Climb:
    """`found` holds the solvable probes in rising order; `estimate` is where the margin vanishes, to within `error`.

    A probe that fails shows nothing. It tells where to look next, and one with no clear margin is repeated from a
    closer centre. `start` is a rate known to be solvable on the pencil's present face. `basis` is tried if no
    margin shows in the pencil's own.
    """

    def __init__(
        self,
        pencil: Lmi,
        backend: Backend,
        top: float | None,
        units: Sequence[Scalar] = (),
        start: fmpq | None = None,
        basis: Iterable[Combination] | None = None,
    ) -> None:
        self.backend, self.top, self.units = backend, top or math.inf, units
        self.found: list[tuple[fmpq, Margin]] = []
        self.estimate, self.error, self.probes = 0.0, math.inf, 0
        self._failed, self._doubtful, self._stride = math.inf, False, 1.0
        self._last: tuple[float, float] | None = None
        """The rate and slope of the last probe with a clear margin, in the present basis."""
        self._refused = self._crossing = math.inf
        """The least rate with a clearly negative margin, and the estimate that it gave."""
        self._centre: Margin | None = None
        self._visible = 0.0
        """How far below the estimate a margin would stand out from the solver's error."""
        if start is None:
            self._start(pencil, top, basis)
        else:
            self.pencil, self.solved = pencil, Subspace()
            self.numeric = Numeric(pencil, backend, max(float(start), min(top or 0.0, 1.0)))
            self._probe(float(start), 0.1 * NOISE_LEVEL)

    def _start(self, pencil: Lmi, top: float | None, basis: Iterable[Combination] | None) -> None:
        """Find the face of all small rates, and a first solvable rate on it."""
        self.pencil, self.solved = pencil.eliminated()
        self.rows = len({row for position in self.pencil.entries for row in position})
        # Most pencils have no face to find. One solve shows that sooner than exact arithmetic does.
        if self.rows == sum(i == j for i, j in self.pencil.entries) and SCALE not in self.solved.pivots:
            self.numeric = Numeric(self.pencil, self.backend, top)
            for share in (0.73, 0.3):
                if self._probe(share * self.numeric.rate, 30 * NOISE_LEVEL) and self.found:
                    return
        tiny = decimal((top or 1e-9) * 1.37e-12, 3)
        vectors: list[Combination] = []
        for _ in range(_MOST_FACES):
            if not (face := presolve(pencil.at(tiny))):
                return
            pencil = pencil.restricted(face.rows())
            self.rows = len(face.rows())
            self.pencil, self.solved = pencil.eliminated()
            if vectors:
                self.pencil = self.pencil.without_dependent_rows()
            if (margin := self._descend(top)) is None:
                return
            # No rate shows a margin: either the basis is poor, or the face is smaller than it seemed.
            if basis is not None:
                pencil, basis = pencil.in_basis(basis), None
                continue
            if not (vectors := null_vectors(self.numeric, margin, self.units)):
                return
            pencil = pencil.annihilating(vectors)

    def _descend(self, top: float | None) -> Margin | None:
        """Lower the rate until it is solvable. If margins stay unclear instead, returns one of them."""
        self.numeric, self._last = Numeric(self.pencil, self.backend, top), None
        self._failed = self._refused = math.inf
        rate, unclear = 0.53 * self.numeric.rate, []
        for _ in range(16):
            margin = self._probe_closely(rate)
            if self.found or margin is None:
                break
            if self._doubtful:
                unclear.append((margin, self.numeric))
                if len(unclear) > 3:
                    margin, self.numeric = unclear[1]
                    return margin
                rate /= 8 * len(unclear) ** 2
            else:
                rate = max(0.7 * self.estimate, rate / 8) if self.estimate < rate else rate / 8
            if rate < self.numeric.rate / 1000:
                self.numeric, self._last = Numeric(self.pencil, self.backend, rate), None
        return None

    def _recentre(self, margin: Margin) -> None:
        if margin is self._centre:
            return
        self._centre = margin
        self.numeric.recentre(margin.primal, 1e-6)
        self._last, self._visible = None, 1e-4 * self._visible

    def _probe(self, rate: float, least: float = NOISE_LEVEL) -> Margin | None:
        exact = decimal(rate, 13)
        rate, self.probes = float(exact), self.probes + 1
        margin = self.numeric.margin(rate)
        solvable = margin is not None and margin.value > least
        if margin and abs(margin.value) > least:
            self._learn(rate, margin)
        if margin and solvable:
            self.found.append((exact, margin))
            if rate >= self._failed * (1 - 1e-13):
                self._failed = math.inf
            if margin.value < _THIN:
                self._recentre(margin)
        else:
            self._failed, self._doubtful, self._stride = rate, not margin or margin.value > -least, 1.0
            if not self._doubtful and rate < self._refused:
                self._refused, self._crossing = rate, self.estimate
        return margin

    def _probe_closely(self, rate: float) -> Margin | None:
        """An unclear margin may be too thin to show. Centred on its own solution, it shows if it is there at all."""
        margin = self._probe(rate)
        if margin and abs(margin.value) <= NOISE_LEVEL:
            before = self.numeric.centre, self.numeric.packed, self._centre, self._visible
            self._recentre(margin)
            self._probe(rate, 10 * NOISE_LEVEL)
            if self._failed <= rate * (1 + 1e-12):
                self.numeric.centre, self.numeric.packed, self._centre, self._visible = before
                self._last = None
        return margin

    def _learn(self, rate: float, margin: Margin) -> None:
        """Newton's estimate, with its error from the change of slope."""
        if margin.slope >= 0:
            self.estimate, self.error = math.inf, 0.0
            return
        step, bend = -margin.value / margin.slope, 0.1
        if self._last and self._last[0] != rate:
            bend = min(0.3, abs(step * (1 - self._last[1] / margin.slope) / (rate - self._last[0])))
        elif self.found:
            bend = min(0.1, abs(step) / abs(rate - self.low) if rate != self.low else 0.1)
        receding = self.found and step > 0.3 * (rate - self.low) / self._stride > 0 and rate + step > self.estimate
        self._stride = 2 * self._stride if receding else 1.0
        self._last, self._visible = (rate, margin.slope), 10 * NOISE_LEVEL / -margin.slope
        self.estimate, self.error = rate + step, bend * abs(step) + _SOLVER_ERROR / -margin.slope

    @property
    def low(self) -> float:
        return float(self.found[-1][0])

    def is_settled(self, tolerance: float) -> bool:
        """Whether the estimate is good to this relative tolerance."""
        inside = self.low - self.error <= self.estimate < min(self._failed, 2 * self.top) + self.error
        return inside and self.error <= tolerance * self.low

    def is_unbounded(self) -> bool:
        """Whether every rate that makes sense seems solvable."""
        return self.best() >= min(0.999 * self.top, _UNBOUNDED * self.numeric.rate)

    def cheapest(self, preference: Preference) -> Array | None:
        """The preferred point at the greatest solvable rate, in floats."""
        choice = preferred(self.numeric, self.solved, preference, self.low) if self.found else None
        return choice[0] if choice else None

    def is_tame(self, point: Array) -> bool:
        """Whether the point is of ordinary size. Towards a supremum that is not attained, solutions blow up."""
        unit, scale = self.numeric.variables.index(SCALE), self.numeric.scale
        first, last = (abs(x / scale).max() / x[unit] for x in (self.found[0][1].point, point))
        return bool(0 < last < 1e3 * first)

    def best(self) -> float:
        """The best guess at the greatest rate."""
        return min(self.estimate, self.top) if self.is_settled(1e-2) else self.low

    def advance(self, accuracy: float, estimate_only: bool = False) -> None:
        """Until a solvable rate, or the estimate alone, is within this relative distance of the greatest."""
        self._converge(accuracy, estimate_only)
        # A margin can dive towards zero and then creep on, so the end needs a look beyond it.
        while self.found and not estimate_only and self.probes < _MOST_PROBES:
            beyond = min(self.low * (1 + max(_BEYOND, 2 * accuracy)), self.top * (1 - accuracy / 2))
            if not self.low * (1 + accuracy) < beyond < self._refused:
                return
            if abs(self._crossing - beyond) < 0.012 * (self._refused - beyond) < 1e-3 * beyond:
                return
            settled = self.estimate, self.error
            self._probe_closely(beyond)
            if self.low < beyond * (1 - 1e-12):
                self.estimate, self.error = settled
                return
            self._failed, self._doubtful, self._stride = self._refused, False, 4.0
            self._converge(accuracy, estimate_only)

    def _converge(self, accuracy: float, estimate_only: bool) -> None:
        while self.found and self.probes < _MOST_PROBES and self.low < _UNBOUNDED * self.numeric.rate:
            low = self.low
            if self.top <= low * (1 + accuracy) or (estimate_only and self.is_settled(accuracy)):
                return
            if self.is_settled(accuracy) and self.estimate <= low * (1 + accuracy):
                return
            closed = self._failed <= low * (1 + accuracy)
            if self._doubtful and self.estimate - self._failed > (0 if closed else 3 * (self._failed - low)):
                self._recentre(self.found[-1][1])
                self._probe(self._failed)
                self._doubtful = False
            elif closed:
                return
            else:
                self._probe(self._next(low, accuracy))

    def _next(self, low: float, accuracy: float) -> float:
        """Short of the estimate by its error, and beyond it while it keeps receding."""
        high, closest = min(self._failed, self.top), 0.4 * accuracy * low
        target = self.estimate - max(self.error, self._visible, closest)
        if self._stride > 1:
            target = low + self._stride * (self.estimate - low)
        if self._visible > (self.estimate - low) / 2 > 0 and self._centre is not self.found[-1][1]:
            self._recentre(self.found[-1][1])
            return self._next(low, accuracy)
        if not target > low:
            return (low + min(high, max(self.estimate, low) + 3 * self.error + 2 * closest)) / 2
        if target < high - closest:
            return min(target, 16 * low)
        if high == self.top:
            return min(16 * low, high - max(0.01 * (high - low), closest))
        return low + (0.8 if self._doubtful else 0.5) * (high - low)

    def points(self, cheapest: Array | None) -> Iterator[tuple[fmpq, Combination]]:
        """Exact solutions at the solvable probes, the greatest rate first."""
        for index, (rate, margin) in enumerate(reversed(self.found)):
            lmi, choices = self.pencil.at(rate), [margin.point]
            solved = Subspace(lmi.equalities)
            if not index and cheapest is not None:
                choices.insert(0, mixed(self.numeric, cheapest, margin.point, 0.01))
            for floats in choices:
                if point := rounded(lmi, solved, self.numeric, floats, (1e-13, 1e-16)):
                    pivots = {
                        key: at_rate(value, rate).at(point) for key, value in self.solved.pivots.items() if key >= 0
                    }
                    yield rate, point.add(pivots)
                    break
