"""Looks for the scenarios of a ceiling: on a quadratic where one is slow enough, and else by the dual LMI."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from flint import fmpq

from lyapcert.certificate import check_ceiling, write_ceiling
from lyapcert.checker.ceiling import Ceiling, DualPoints, has_ceilings
from lyapcert.checker.kernel import Theorem
from lyapcert.checker.proof import Claim
from lyapcert.errors import CertificateError
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.rounding import simplest_between
from lyapcert.exact.scalars import Scalar, sign, to_float
from lyapcert.model.forms import ATOM, Form, Term
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.climb import Climb
from lyapcert.sdp.floats import quietly
from lyapcert.sdp.guessing import complexity, decimal
from lyapcert.sdp.points import Preference, exact_point, interior
from lyapcert.sdp.thin import on_face_of, thin_point
from lyapcert.search.linearised import Quadratic, is_flat, slowest
from lyapcert.tightness.ceiling.dual import Dual
from lyapcert.tightness.ceiling.time_varying_dual import Fading
from lyapcert.tightness.dual_points import FAILURES

ACCURACY = 3e-7
_SIMPLE = 10**8
_EXCESSES = ((7e-7, 8), (1e-4, 6), (3e-2, 3))
"""How far above the proved rate a ceiling that depends on time is sought, with its digits."""

Candidate = tuple[Scalar, DualPoints]


@quietly
def ceiling(system: System, backend: Backend, theorem: Theorem | None = None) -> Ceiling | None:
    """The lowest ceiling found, in the theorem's kind of decay. None proves nothing."""
    fastest = Claim(system.clock.constant_decay, ZERO)
    if not has_ceilings(system):
        return None
    if theorem is None or theorem.claim.decay is None:
        if (found := no_certificate(system, backend)) or system.varying or is_flat(system):
            return found
        return _first(system, fastest, _Steady(system, backend).lowest(None))
    claim = Claim(theorem.claim.decay, theorem.claim.rate, stretch=theorem.claim.stretch)
    if claim.decay == fastest.decay and not system.varying:
        return _first(system, claim, _Steady(system, backend).lowest(claim.rate))
    return _first(system, claim, _fading(system, backend, claim))


@quietly
def no_certificate(system: System, backend: Backend) -> Ceiling | None:
    """A ceiling of rate 0: no V of the family proves any decay, even with coefficients that depend on time."""
    claim = Claim(system.clock.constant_decay, ZERO)
    if not has_ceilings(system):
        return None
    found = None if system.varying else _first(system, claim, _Steady(system, backend).without_decay())
    if not found and (system.varying or system.given is not None):
        return _first(system, claim, _fading(system, backend, claim))
    return found


def _fading(system: System, backend: Backend, proved: Claim) -> Iterator[Candidate]:
    """The loosest rate is tried first, since it is the cheapest way to learn that there is nothing to find."""
    fading = Fading(system, replace(proved, rate=ONE).least_contraction(ONE), backend)
    rates = {proved.rate}
    if proved.rate:
        # A theorem may concede a little of a simple rate.
        for base in (proved.rate, simplest_between(proved.rate, proved.rate * fmpq(41, 40))):
            rates |= {base, *(decimal(to_float(base) * (1 + excess), digits) for excess, digits in _EXCESSES)}
    *tighter, loosest = sorted(rates)
    if found := fading.at(loosest):
        yield from ((rate, scenarios) for rate in tighter if (scenarios := fading.at(rate)))
        yield loosest, found


def _first(system: System, kind: Claim, candidates: Iterable[Candidate]) -> Ceiling | None:
    with suppress(*FAILURES):
        for rate, scenarios in candidates:
            with suppress(CertificateError):
                return check_ceiling(write_ceiling(system, replace(kind, rate=rate), scenarios))
    return None


class _Steady:
    """Constant scenarios of dynamics with constant coefficients."""

    def __init__(self, system: System, backend: Backend) -> None:
        self.system, self.backend = system, backend

    def without_decay(self) -> Iterator[Candidate]:
        top, quadratics = slowest(self.system)
        growing = self._on_quadratics(top, quadratics) if top is not None and sign(top) <= 0 else iter(())
        # Rational scenarios make the shorter certificate.
        if isinstance(top, fmpq):
            yield from growing
        yield from self._at(ZERO)
        yield from growing
        yield from self._at(ZERO, seen_at_rest=True)
        yield from self._thinly(ZERO)

    def lowest(self, proved: Scalar | None) -> Iterator[Candidate]:
        top, quadratics = slowest(self.system)
        near = None if proved is None else decimal(to_float(proved) * (1 + ACCURACY), 9)
        if top is not None and near is not None and top <= near:
            yield from self._on_quadratics(top, quadratics)
        if proved is not None and (not isinstance(proved, fmpq) or complexity(proved) < _SIMPLE):
            yield from self._at(proved)
        if near is not None:
            yield from self._thinly(near)
        # What follows serves a theorem that is not the best, and a face that is not found exactly.
        for known in dict.fromkeys(
            x for x in (proved, top, self.system.clock.greatest_contraction) if x and sign(x) > 0
        ):
            for rate, scenarios in self._below(decimal(1.1 * to_float(known), 3), proved):
                if top is not None and rate >= top:
                    yield from self._on_quadratics(top, quadratics)
                yield rate, scenarios
        if top is not None:
            yield from self._on_quadratics(top, quadratics)

    def _on_quadratics(self, rate: Scalar, quadratics: list[Quadratic]) -> Iterator[Candidate]:
        """A solution that grows is one that stands still, with its growth as the rest."""
        for quadratic in quadratics:
            slow = _slow_solution(self.system, quadratic, rate)
            yield (rate, DualPoints(slow)) if sign(rate) >= 0 else (ZERO, DualPoints(slow, Form(slow) * -rate))

    def _at(self, rate: Scalar, seen_at_rest: bool = False) -> Iterator[Candidate]:
        with suppress(*FAILURES):
            found = interior(self.dual.pencil(rate, seen_at_rest).at(ZERO), self.backend, [rate] if rate else [])
            if found and (point := exact_point(found, Preference())):
                yield rate, self.dual.scenarios(point)

    def _thinly(self, rate: Scalar) -> Iterator[Candidate]:
        with suppress(*FAILURES):
            pencil = self.dual.pencil(rate)
            point = thin_point(lmi := pencil.at(ZERO), self.backend)
            if not point and rate and (reduced := on_face_of(pencil.at(-rate / 16), lmi, self.backend)):
                point = thin_point(reduced, self.backend)
            if point:
                yield rate, self.dual.scenarios(point)

    def _below(self, high: Scalar, proved: Scalar | None) -> Iterator[Candidate]:
        """The dual is solvable at high rates, so the climb is in the distance below `high`."""
        high = min(high, self.system.clock.greatest_contraction or high)
        if (room := to_float(high - (proved or ZERO))) <= 0:
            return
        climb = Climb(self.dual.pencil(high), self.backend, room)
        if not climb.found:
            return
        for accuracy in (1e-3, ACCURACY / 2):
            climb.advance(accuracy * (to_float(high) - climb.low) / room)
        for distance, point in climb.points(climb.cheapest(Preference())):
            if distance != climb.found[-1][0]:
                yield from self._thinly(high - climb.found[-1][0])
            yield high - distance, self.dual.scenarios(point)

    @cached_property
    def dual(self) -> Dual:
        return Dual(self.system, steady=True)


def _slow_solution(system: System, quadratic: Quadratic, rate: Scalar) -> dict[Term, Scalar]:
    rows = range(len(system.rows))
    scenario = Form()
    for vector in quadratic.slow_vectors(rate, set(rows)):
        scenario.add({(i, j): vector[i] * vector[j] for i in vector for j in vector if i <= j})
        for atom, (call, offset) in system.dynamics.atom_origins.items():
            point = system.dynamics.sample(call, offset).point.at(vector)
            scenario.add({(ATOM, atom): point * point * (quadratic.curvatures[call.name] or ZERO) / 2})
    return scenario
