"""The attempts at a proof with constant coefficients: exact rates first, then a decimal just below the supremum."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

from flint import fmpq

from lyapcert.checker.proof import Claim
from lyapcert.exact.algebraic.numbers import Algebraic, minimal_polynomial
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar, Unsupported, sign, to_float
from lyapcert.model.forms import ATOM
from lyapcert.sdp.faces import MOST_GUESSES, interior
from lyapcert.sdp.rates import MaximalRate, maximise_rate
from lyapcert.sdp.recognition import complexity, quadratic_irrational, recognised
from lyapcert.sdp.rounding import Preference, exact_point
from lyapcert.sdp.tolerances import RATE_ACCURACY
from lyapcert.search.constant.floors import lowest_floor
from lyapcert.search.linearised import Quadratic, extreme_quadratics, slow_null_vectors, slowest
from lyapcert.search.lmi import Argument, ProofLmi, Unknown, family, proof_of, unknowns
from lyapcert.search.scales import directions
from lyapcert.search.strategy import Task

_FEW_UNKNOWNS, _MANY_UNKNOWNS = 24, 90


class ConstantSearch:
    """The pencil of one family of V, and the attempts at a proof from it."""

    def __init__(self, task: Task, found: list[Unknown] | None = None) -> None:
        """`found` are the unknowns, by default those of the whole family."""
        self.task, self.system, self.backend = task, task.system, task.backend
        system = task.system
        self.unknowns = found or unknowns(system, family(system))
        builder = ProofLmi(system)
        builder.add_constants(self.unknowns)
        self.pencil = builder.lmi()
        noise = Combination({index: ONE for index, unknown in enumerate(self.unknowns) if unknown.field == "noise"})
        terms = [Combination({i: ONE}) for i, unknown in enumerate(self.unknowns) if unknown.field == "lyapunov"]
        self.preference = Preference(noise, terms)
        self.quadratics = list(extreme_quadratics(system))
        points = [sample.point for oracle in system.dynamics.oracles.values() for sample in oracle.samples[1:2]]
        rates = (x for vector in system.dynamics.values.values() for x in vector.values())
        self.units = [*dict.fromkeys([*rates, *(1 / x for point in points for x in point.values())])][:8]
        """Numbers of which the best rate may be a simple multiple."""

    def proofs(self) -> Iterator[Argument]:
        """Proofs for the checker, the best first."""
        if self.is_hopeless():
            return
        if early := self._expects_quadratic_rate():
            yield from self._at_quadratic_rate()
        if best := self.best:
            yield from self._at_lowest_floor(best)
            if not early and self._reaches_top(best):
                yield from self._at_quadratic_rate()
            yield from self._at_recognised_rate(best)
            yield from self._just_below(best)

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
        """Whether the measure fails to decay on a quadratic of the class."""
        return self.rough_top is not None and self.rough_top <= 0

    @cached_property
    def best(self) -> MaximalRate | None:
        """The supremum of the rates, with solutions just below it."""
        return self.maximised(RATE_ACCURACY)

    def maximised(self, accuracy: float) -> MaximalRate | None:
        """The supremum of the rates, to this relative accuracy."""
        fastest = self.system.clock.greatest_contraction
        bounds = [self.rough_top and 1.01 * self.rough_top, fastest and to_float(fastest)]
        upper, basis = min(filter(None, bounds), default=None), directions(self.system)
        return maximise_rate(self.pencil, self.backend, upper, accuracy=accuracy, units=self.units, basis=basis)

    def _expects_quadratic_rate(self) -> bool:
        rational = all(isinstance(unit, fmpq) for unit in self.units)
        room = _MANY_UNKNOWNS if len(self.system.dynamics.states) == 1 else _FEW_UNKNOWNS
        small = len(self.unknowns) <= (room if rational else _FEW_UNKNOWNS // 2)
        return small and bool(self.quadratics) and min(self.quadratics, key=Quadratic.rate).is_simple()

    def _reaches_top(self, best: MaximalRate) -> bool:
        if len(self.unknowns) > _MANY_UNKNOWNS or best.estimate < 0.9 * best.upper:
            return False
        return best.estimate > (1 - 1e-6) * min(best.upper, to_float(self.top) if self.top else math.inf)

    def _at_quadratic_rate(self) -> Iterator[Argument]:
        top, degree = (
            self.top or self.system.clock.greatest_contraction,
            4 if len(self.unknowns) <= _FEW_UNKNOWNS else 2,
        )
        if top and (not isinstance(top, Algebraic) or minimal_polynomial(top).degree() <= degree):
            yield from self.exactly(top)

    def _at_lowest_floor(self, best: MaximalRate) -> Iterator[Argument]:
        if self.system.noisy and self.rough_top is None and best.estimate > 0.999 * best.upper:
            yield from self.exactly(lowest_floor(best, self.preference.cost))

    def _at_recognised_rate(self, best: MaximalRate) -> Iterator[Argument]:
        if len(self.unknowns) <= _MANY_UNKNOWNS and not self._reaches_top(best):
            rate = recognised(best.estimate, 3e-8, self.units, chance=1e-4) or quadratic_irrational(best.estimate, 2e-9)
            if rate and rate >= best.rate:
                yield from self.exactly(rate, on_quadratics=False)

    def _just_below(self, best: MaximalRate) -> Iterator[Argument]:
        for rate, point in best.solutions(self.preference):
            yield self._argument(rate, point)

    def exactly(self, rate: Scalar, on_quadratics: bool = True) -> Iterator[Argument]:
        """A proof of exactly this rate, if one is found."""
        slow = self._slowest[1] if on_quadratics and rate == self.top else []
        try:
            lmi = self.pencil.at(rate).annihilating(slow_null_vectors(self.system, slow, rate))
            # The null vectors at a large problem's irrational top are seldom simple enough to guess.
            hopeless = slow and isinstance(rate, Algebraic) and len(self.unknowns) > _FEW_UNKNOWNS
            guesses = 0 if hopeless else MOST_GUESSES
            found = interior(lmi, self.backend, [rate, *self.units], singular=bool(slow), guesses=guesses)
            point = found and exact_point(found, self.preference)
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
