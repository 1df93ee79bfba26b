"""Lyapunov functions that depend on time: the kind of decay, and its best rate for large t."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

from flint import fmpq

from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import Scalar
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.climb import Climb
from lyapcert.sdp.guessing import decimal, quadratic_irrational, recognised
from lyapcert.search.linearised import is_flat
from lyapcert.search.lmi import Argument
from lyapcert.search.time_varying.expansion import Ansatz
from lyapcert.search.time_varying.exponents import fastest_shape
from lyapcert.search.time_varying.families import Families, Reach
from lyapcert.search.time_varying.proving import prove

_FIRST, _STEP = 0.371290713, 1.037291e-4
"""The first probe, and how much more a deeper face is asked for. At an exponent of the data a probe would find a face
that no other rate has, so neither is a number that anyone types."""
_MOST_STAGES = 24
_GREATEST_EXPONENT = 200.0


class VaryingSearch:
    """What fails on the way is added to `tried`, in words."""

    def __init__(self, system: System, backend: Backend, tried: list[str], constant_failed: bool = False) -> None:
        self.system, self.backend, self.tried = system, backend, tried
        self.families = Families(system)
        self.shapes: list[tuple[fmpq, float | None]] = [(ONE, None)]
        """Each g for a contraction of order s^-g, the fastest first, with the most that its factor can be."""
        if not constant_failed and not is_flat(system) and (fastest := fastest_shape(system, self.families.line)):
            self.shapes.insert(0, fastest)
            if fastest[1] is not None and fastest[1] < 0:
                self.shapes = []
                tried.append("on a quadratic of the class, solutions grow")
        if self.shapes and self.families.is_empty():
            self.shapes = []
            tried.append("every V of this family, none of which both bounds the measure and decreases")

    def candidates(self) -> Iterator[Argument]:
        """Proofs for the checker, the best first."""
        orders = self.families.orders() if self.system.given is not None and self.shapes else []
        # A given V mostly proves just its own order. Showing that it proves no more takes no solver.
        if orders and (own := orders[0]) and own > 0 and len(self.shapes) == 1 and not self.system.noisy:
            reach = Reach(Ansatz(ONE, order=own), float(own), None)
            if not self._probe(reach.ansatz, own * fmpq(10**7 + 1, 10**7), None):
                yield from filter(None, [prove(self.families, reach, own, self.backend)])
        if best := self.reach():
            yield from filter(None, (prove(self.families, best, rate, self.backend) for rate in self._rates(best)))
            self.tried.append(f"rate {best.value():.6g}, which seems to hold for large t, but no proof was completed")
        for order in orders:
            yield from filter(
                None, [prove(self.families, Reach(Ansatz(ONE, order=order), 0.0, None), ZERO, self.backend)]
            )

    def reach(self) -> Reach | None:
        """A bound that tends to zero if there is one, else one with a floor, else any bound from a given V."""
        goals = ["zero", "floor", "any"][: 1 if not self.system.noisy else 2 if self.system.given is None else 3]
        for goal, width, (shape, top), order in product(goals, (1, 2), self.shapes, self.families.orders()):
            if found := self._best(Ansatz(shape, width=width, order=order), top, goal):
                return found
        powers = self.families.line.window(2, multiplier=False)
        for shape, _ in self.shapes:
            within = f"powers from {powers[-1]} to {powers[0]} in the coefficients of V"
            self.tried.append(
                f"{self.families.decay(shape)} decay, with {'the given V' if self.system.given else within}"
            )
        return None

    def _best(self, ansatz: Ansatz, top: float | None, goal: str) -> Reach | None:
        """Climb on the face that a probe finds, and probe just above its end for a deeper one.

        Where the bound must tend to zero in spite of noise, the target is the exponent that the noise allows.
        """
        scale, by_noise = top or 1.0, goal == "zero" and self.system.noisy
        best, failed, target = None, math.inf, _FIRST * (1.0 if by_noise else scale)
        for _ in range(_MOST_STAGES):
            rate = scale / 41 if by_noise and ansatz.shape < 1 else target
            cap = {"zero": -ansatz.shape - decimal(target, 9), "floor": -ansatz.shape, "any": None}[goal]
            if found := self._probe(ansatz, decimal(rate, 9), cap):
                if found.noise is None and by_noise and ansatz.shape < 1:
                    return self._best(ansatz, top, "floor")
                best, stalled = found, not found.is_limited_by_noise() and found.value() < target * (1 + _STEP)
                if found.value() >= (top * (1 - _STEP) if top and not by_noise else 0.99 * _GREATEST_EXPONENT):
                    break
                target = min(2 * target, (target + failed) / 2) if stalled else found.value() * (1 + _STEP)
            elif best is None and failed == math.inf:
                failed, target = target, target / 1517
            else:
                failed, target = target, (target + best.value()) / 2 if best else 0.0
            if not target or (best and best.value() < failed <= best.value() * (1 + 2 * _STEP)):
                break
        return best

    def _probe(self, ansatz: Ansatz, rate: fmpq, cap: fmpq | None) -> Reach | None:
        if not (expansion := self.families.expansion(ansatz)):
            return None
        if (reduced := expansion.reduce(rate, cap, self.backend)).interior is None:
            return None
        climb = Climb(reduced.pencil(), self.backend, _GREATEST_EXPONENT if ansatz.shape == 1 else None, start=rate)
        climb.advance(1e-8, estimate_only=True)
        return Reach(ansatz, climb.best() if climb.found else float(rate), expansion.noise_order(reduced))

    def _rates(self, reach: Reach) -> Iterator[Scalar]:
        """The contractions to try: the best one if it can be recognised, then less."""
        line = self.families.line
        # Where the noise sets the rate, an iteration starts far sooner if it concedes some contraction.
        if reach.is_limited_by_noise() and reach.ansatz.shape < 1 and self.system.problem.clock == "k":
            yield decimal(reach.rate / 2, 2)
        units = [fmpq(1, line.unit), *line.constants[:6]]
        guesses = {recognised(reach.rate, 1e-5, chance=1e-4), recognised(reach.rate, 1e-7, units)} - {None}
        yield from sorted(filter(None, guesses or {quadratic_irrational(reach.rate, 1e-8)}), reverse=True)
        if reach.is_limited_by_noise():
            yield decimal(0.8 * reach.rate + (0.2 * reach.value() if reach.ansatz.shape == 1 else 0.0), 3)
        for concession, digits in ((5e-7, 8), (2e-4, 5), (2e-2, 3))[reach.ansatz.shape < 1 :]:
            yield decimal(reach.rate * (1 - concession), digits)
