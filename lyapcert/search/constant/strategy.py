"""Constant coefficients: the best exponential or geometric rate, with a constant V."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from flint import fmpq

from lyapcert.checker.proof import Claim
from lyapcert.exact.algebraic.numbers import Algebraic, minimal_polynomial
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar, Unsupported, sign, to_float
from lyapcert.model.forms import ATOM
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.climb import Climb
from lyapcert.sdp.guessing import complexity, quadratic_irrational, recognised
from lyapcert.sdp.lmi import Lmi
from lyapcert.sdp.points import Preference, exact_point, interior
from lyapcert.search.constant.floors import lowest_floor
from lyapcert.search.linearised import Quadratic, extreme_quadratics, is_flat, slow_null_vectors, slowest
from lyapcert.search.lmi import (
    Argument,
    Unknown,
    family,
    lmi_of,
    nested_unknowns,
    proof_of,
    table,
    unknowns,
)
from lyapcert.search.ranking import Merit
from lyapcert.search.scales import directions
from lyapcert.search.strategy import Strategy, is_autonomous

ACCURACY = 3e-9
_FEW_UNKNOWNS, _MANY_UNKNOWNS = 12, 90
"""With many, exact work on the boundary costs far more than the rest of the search, and is left out."""


class ConstantStrategy(Strategy):
    """Exponential and geometric rates of autonomous problems, with constant coefficients in V."""

    conclusive = False

    def _search(self) -> ConstantSearch | None:
        applies = is_autonomous(self.system) and not is_flat(self.system)
        return ConstantSearch(self.system, self.backend) if applies else None

    def propose(self) -> Iterator[Argument]:
        if (search := self._search()) is None:
            return
        rate, tried, decay = self.task.rate, self.task.tried, self.system.clock.constant_decay
        yield from search.candidates() if rate is None else search.at_rate(rate)
        if search.is_hopeless():
            tried.append("on a quadratic of the class, the measure does not decay")
            self.conclusive = self.system.given is None
        elif rate is not None and search.climb.found:
            tried.append(f"the best {decay} rate found is about {search.climb.best():.6g}")
            self.conclusive = True
        else:
            tried.append(f"{decay} decay, with constant coefficients in V")

    def estimate(self) -> Merit:
        if (search := self._search()) is None:
            return Merit()
        self.conclusive = search.is_hopeless()
        if self.conclusive or not search.climb.found:
            return Merit()
        return Merit.of_decay(self.system.clock.constant_decay, search.climb.best(), not self.system.noisy)

    def is_conclusive(self, found: Merit) -> bool:
        return self.conclusive or found.decay is not None


class ConstantSearch:
    def __init__(self, system: System, backend: Backend, found: list[Unknown] | None = None) -> None:
        self.system, self.backend = system, backend
        self.unknowns = found or unknowns(system, family(system))
        self.pencil = lmi_of(table(system, self.unknowns))
        noise = Combination({index: ONE for index, unknown in enumerate(self.unknowns) if unknown.field == "noise"})
        terms = [Combination({i: ONE}) for i, unknown in enumerate(self.unknowns) if unknown.field == "lyapunov"]
        self.preference = Preference(noise, terms)
        self.quadratics = list(extreme_quadratics(system))
        points = [sample.point for oracle in system.dynamics.oracles.values() for sample in oracle.samples[1:2]]
        rates = (x for vector in system.dynamics.values.values() for x in vector.values())
        self.units = [*dict.fromkeys([*rates, *(1 / x for point in points for x in point.values())])][:8]
        """Numbers of which the best rate may be a simple multiple."""

    @cached_property
    def _slowest(self) -> tuple[Scalar | None, list[Quadratic]]:
        return slowest(self.system, self.quadratics)

    @property
    def top(self) -> Scalar | None:
        """The rate of the slowest quadratic, which no proof exceeds."""
        return self._slowest[0]

    @cached_property
    def rough_top(self) -> float | None:
        """A little above `top`, from floats alone where they are good enough."""
        rate, radius, _ = min((quadratic.spectrum for quadratic in self.quadratics), default=(math.inf, 0.0, 0))
        if math.isfinite(rate) and abs(rate) > 0.02 * radius:
            return rate + 1e-3 * radius
        return None if self.top is None else to_float(self.top)

    def is_hopeless(self) -> bool:
        return self.rough_top is not None and self.rough_top <= 0

    def candidates(self) -> Iterator[Argument]:
        """Proofs for the checker, the best first."""
        for proof, claim in self._by_rate():
            # With tiny steps the whole family's SDP loses digits of the floor, which the plain family's keeps.
            for plain in nested_unknowns(self.system)[:-1] if proof.noise and self.system.problem.clock == "k" else ():
                for rival, its in islice(ConstantSearch(self.system, self.backend, plain)._by_rate(), 1):
                    if its.rate >= claim.rate and its.offset / rival.weight <= claim.offset / proof.weight:
                        yield rival, its
            yield proof, claim

    def _by_rate(self) -> Iterator[Argument]:
        if self.is_hopeless():
            return
        # In the smallest problems, trying the quadratics' rate costs less than finding out whether it is reached.
        rational = all(isinstance(unit, fmpq) for unit in self.units)
        modest = len(self.unknowns) <= _MANY_UNKNOWNS
        room = _MANY_UNKNOWNS if len(self.system.dynamics.states) == 1 else 2 * _FEW_UNKNOWNS
        small = len(self.unknowns) <= (room if rational else _FEW_UNKNOWNS)
        if small := small and bool(self.quadratics) and min(self.quadratics, key=Quadratic.rate).is_simple():
            yield from self._at_top(degree=4)
        if not (climb := self.climb).found:
            return
        if self.system.noisy and self.rough_top is None and climb.is_unbounded():
            rate = lowest_floor(climb, Preference(self.preference.cost))
            yield from self._exactly(rate, self.pencil.at(rate))
        is_top = modest and climb.best() > climb.top * (1 - 1e-6)
        guess = recognised(climb.best(), 3e-7, self.units, chance=1e-4) if modest and not is_top else None
        yield from self._guessed(climb, guess)
        climb.advance(ACCURACY)
        cheapest = climb.cheapest(self.preference)
        if modest and not is_top and not guess:
            yield from self._guessed(climb, quadratic_irrational(climb.best(), 2e-9))
        if is_top and not small and (cheapest is None or climb.is_tame(cheapest)):
            yield from self._at_top(degree=4 if len(self.unknowns) <= 2 * _FEW_UNKNOWNS else 2)
        for rate, point in climb.points(cheapest):
            yield self._argument(rate, point)

    @cached_property
    def climb(self) -> Climb:
        """At least far enough for its `best`, if it found any rate."""
        fastest = self.system.clock.greatest_contraction
        top = min((x for x in (self.rough_top, fastest and to_float(fastest)) if x), default=None)
        climb = Climb(self.pencil, self.backend, top, self.units, basis=directions(self.system))
        climb.advance(1e-7, estimate_only=True)
        if climb.found and climb.best() > 0.9 * climb.top and self.top is not None:
            climb.top = to_float(self.top)
        return climb

    def at_rate(self, rate: Scalar) -> Iterator[Argument]:
        """Proofs of this rate. Where it is too close to the best to be solved for, the best proof serves."""
        if self.top is not None and rate > self.top:
            return
        slowest = self._slowest[1] if rate == self.top else []
        yield from self._exactly(rate, self._on_slow_solutions(rate, slowest), singular=bool(slowest))
        for proof, claim in self.candidates():
            if claim.rate >= rate:
                yield proof, replace(claim, rate=rate)

    def _guessed(self, climb: Climb, rate: Scalar | None) -> Iterator[Argument]:
        if rate and rate >= climb.found[-1][0]:
            yield from self._exactly(rate, self.pencil.at(rate), fewer_rows_than=climb.rows)

    def _at_top(self, degree: int) -> Iterator[Argument]:
        """The quadratics' rate itself, if it is algebraic of at most this degree."""
        top, quadratics = self._slowest
        top = top or self.system.clock.greatest_contraction
        if top and (not isinstance(top, Algebraic) or minimal_polynomial(top).degree() <= degree):
            yield from self._exactly(top, self._on_slow_solutions(top, quadratics), singular=True)

    def _on_slow_solutions(self, rate: Scalar, quadratics: list[Quadratic]) -> Lmi:
        return self.pencil.at(rate).annihilating(slow_null_vectors(self.system, quadratics, rate))

    def _exactly(
        self, rate: Scalar, lmi: Lmi, fewer_rows_than: int | None = None, singular: bool = False
    ) -> Iterator[Argument]:
        """A guessed best rate counts only if the face shrinks there, or a little more would be possible."""
        try:
            # The null vectors at a large problem's irrational top are seldom simple enough to guess.
            hopeless = singular and isinstance(rate, Algebraic) and len(self.unknowns) > 2 * _FEW_UNKNOWNS
            found = interior(lmi, self.backend, [rate, *self.units], singular=singular, guesses=0 if hopeless else 12)
            on_boundary = found and (fewer_rows_than is None or len(found.face.rows()) < fewer_rows_than)
            point = exact_point(found, self.preference) if found and on_boundary else None
        except Unsupported:
            return
        if point:
            yield self._argument(rate, point)

    def _argument(self, rate: Scalar, point: Combination) -> Argument:
        """V is scaled as the user gave it, or so that its first function value has the factor 1."""
        first = (
            point[i]
            for i, u in enumerate(self.unknowns)
            if u.field == "lyapunov" and i in point and (self.system.given or min(u.piece)[0] == ATOM)
        )
        scale = next(first, ONE)
        if self.system.given is None and isinstance(scale, fmpq) and scale > 0 and complexity(scale) > 10**9:
            # Dividing by a long decimal would turn all the others into longer fractions.
            scale = fmpq(10) ** math.floor(math.log10(to_float(scale)))
        proof = proof_of(self.unknowns, point / scale if sign(scale) > 0 else point, rate)
        start = fmpq(self.system.dynamics.earliest)
        return proof, Claim(self.system.clock.constant_decay, rate, start, offset=proof.noise / rate)
