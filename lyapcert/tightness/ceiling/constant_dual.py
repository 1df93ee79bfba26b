"""Constant dual points, for dynamics with constant coefficients. Each attempt yields candidates for the checker."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from flint import fmpq

from lyapcert.checker.ceiling import DualPoints
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import Scalar, is_constant, sign, to_float
from lyapcert.model.forms import Form
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.faces import interior
from lyapcert.sdp.rates import maximise_rate
from lyapcert.sdp.recentring import thin_point
from lyapcert.sdp.recognition import complexity, decimal
from lyapcert.sdp.rounding import Preference, exact_point
from lyapcert.search.linearised import slowest
from lyapcert.tightness.ceiling.dual import Dual
from lyapcert.tightness.dual_points import FAILURES

Candidate = tuple[Scalar, DualPoints]
"""A rate, and points that should prove it to be a ceiling."""

GAP = 3e-7
"""How far above a proved rate, as a share of it, a ceiling is sought. The manual promises less than 1e-6."""
SIMPLE = 10**8
"""A proved rate whose numerator times denominator exceeds this is a decimal below the best, and so no ceiling."""
HEADROOM = 1.1
"""The search for the lowest ceiling starts at this multiple of a rate that is known."""


class ConstantDual:
    """The attempts on one problem."""

    def __init__(self, system: System, backend: Backend) -> None:
        self.system, self.backend = system, backend
        self.quadratic_rate, self.quadratics = slowest(system)

    def without_decay(self) -> Iterator[Candidate]:
        """Candidates for the ceiling 0."""
        if self._quadratics_are_within(ZERO):
            yield from self.on_quadratics()
        yield from self.at_rate(ZERO)
        yield from self.at_rate(ZERO, measured_at_rest=True)

    def lowest(self, proved: Scalar | None) -> Iterator[Candidate]:
        """Candidates from the lowest up: at the proved rate, just above it, and then wherever a search finds one."""
        if proved is not None:
            just_above = decimal(to_float(proved) * (1 + GAP), 9)
            if self._quadratics_are_within(just_above):
                yield from self.on_quadratics()
            if not isinstance(proved, fmpq) or complexity(proved) < SIMPLE:
                yield from self.at_rate(proved)
            yield from self.in_high_precision(just_above)
        # What follows serves a theorem that is not the best, and a face that is not found exactly.
        known = (proved, self.quadratic_rate, self.system.clock.greatest_contraction)
        for start in dict.fromkeys(rate for rate in known if rate and sign(rate) > 0):
            for candidate in self.minimised(decimal(HEADROOM * to_float(start), 3), proved or ZERO):
                if self._quadratics_are_within(candidate[0]):
                    yield from self.on_quadratics()
                yield candidate
        yield from self.on_quadratics()

    def _quadratics_are_within(self, rate: Scalar) -> bool:
        return self.quadratic_rate is not None and sign(rate - self.quadratic_rate) >= 0

    def on_quadratics(self) -> Iterator[Candidate]:
        """The slowest solution on a quadratic is a dual point. If it grows, the growth is the point at rest."""
        if (rate := self.quadratic_rate) is not None:
            for quadratic in self.quadratics:
                slow = quadratic.slow_solution(self.system, rate)
                yield (rate, DualPoints(slow)) if sign(rate) >= 0 else (ZERO, DualPoints(slow, slow * -rate))

    def at_rate(self, rate: Scalar, measured_at_rest: bool = False) -> Iterator[Candidate]:
        """Exactly at this rate, on the face that facial reduction finds."""
        with suppress(*FAILURES):
            measure = self.dual.rest_measure if measured_at_rest else self.dual.slow_measure
            found = interior(self.dual.pencil(rate, measure).at(ZERO), self.backend, [rate] if rate else [])
            if found and (solution := exact_point(found, Preference())):
                yield rate, self.dual.points(solution)

    def in_high_precision(self, rate: Scalar) -> Iterator[Candidate]:
        """At a rate so close to the best that the solutions are too few for floats to find."""
        with suppress(*FAILURES):
            if solution := thin_point(self.dual.pencil(rate, self.dual.slow_measure).at(ZERO), self.backend):
                yield rate, self.dual.points(solution)

    def minimised(self, high: Scalar, low: Scalar) -> Iterator[Candidate]:
        """The least ceiling in [low, high]. The dual is solvable at high rates, so the distance below is maximised."""
        high = min(high, self.system.clock.greatest_contraction or high)
        if (room := to_float(high - low)) <= 0:
            return
        if found := maximise_rate(self.dual.pencil(high, self.dual.slow_measure), self.backend, room):
            yield from ((high - distance, self.dual.points(solution)) for distance, solution in found.solutions())

    @cached_property
    def dual(self) -> Dual:
        """Constant points cannot follow a given V that depends on time, so each of its terms is then a piece."""
        given = self.system.given or Form()
        is_steady = all(map(is_constant, given.values()))
        return Dual(self.system, self.system.pieces() if is_steady else [Form({term: ONE}) for term in given])
