"""Runs the searches from the fastest kind of decay down, and hands what they propose to the checker."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from numpy.linalg import LinAlgError

from lyapcert.certificate import write_certificate
from lyapcert.checker.kernel import Theorem, check
from lyapcert.errors import CertificateError
from lyapcert.exact.scalars import Scalar, is_constant, text, to_float
from lyapcert.model.system import System, system_of
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.floats import quietly
from lyapcert.search.constant.strategy import ConstantSearch
from lyapcert.search.linearised import is_flat
from lyapcert.search.lmi import Argument
from lyapcert.search.lojasiewicz.strategy import power_candidates
from lyapcert.search.time_varying.strategy import VaryingSearch

_STOPS = (ArithmeticError, LinAlgError)
"""Numbers past what exact or floating-point arithmetic can hold."""


@dataclass(frozen=True)
class Outcome:
    theorem: Theorem | None
    tried: tuple[str, ...] = ()
    """What failed on the way, in words."""


def first_theorem(system: System, candidates: Iterable[Argument], tried: list[str]) -> Theorem | None:
    try:
        for proof, claim in candidates:
            try:
                return check(write_certificate(system, proof, claim))
            except CertificateError as refusal:
                tried.append(f"the checker refused a candidate: {refusal}")
    except _STOPS as reason:
        tried.append(f"the search stopped: {reason}")
    return None


def is_autonomous(system: System) -> bool:
    return not system.varying and all(map(is_constant, (system.given or {}).values()))


def merit(theorem: Theorem | None) -> tuple[bool, bool, float, float]:
    """Greater is better: a bound that decays, one that tends to zero, the kind of decay, and the rate."""
    if theorem is None or theorem.claim.decay is None:
        return False, theorem is not None, 0.0, 0.0
    claim = theorem.claim
    speed = {"finite_time": math.inf, "polynomial": 0.0}.get(claim.decay or "", float(claim.stretch))
    return True, not theorem.floor, speed, to_float(claim.rate)


@quietly
def search(system: System, backend: Backend, rate: Scalar | None = None) -> Outcome:
    """The best theorem found, or one of the given rate in the best kind of decay."""
    tried: list[str] = []
    theorems = [first_theorem(system, power_candidates(system, backend, rate), tried)]
    if theorems[0] is None or theorems[0].claim.decay != "finite_time":
        theorems.append(first_theorem(system, _candidates(system, backend, rate, tried), tried))
    if system.problem.memory:
        # The family with memory holds the one without, but its larger SDPs may end a digit short.
        theorems.insert(0, search(system_of(replace(system.problem, memory=0)), backend, rate).theorem)
    best = max(theorems, key=merit)
    return Outcome(best, () if best else tuple(tried))


def _candidates(system: System, backend: Backend, rate: Scalar | None, tried: list[str]) -> Iterator[Argument]:
    autonomous = is_autonomous(system)
    if autonomous and not is_flat(system):
        constant = ConstantSearch(system, backend)
        yield from constant.candidates() if rate is None else constant.at_rate(rate)
        if constant.is_hopeless():
            tried.append("on a quadratic of the class, the measure does not decay")
            if system.given is None:
                return
        elif rate is not None and (climb := constant.climb).found:
            tried.append(f"the best {system.clock.constant_decay} rate found is about {climb.best():.6g}")
            return
        else:
            tried.append(f"{system.clock.constant_decay} decay, with constant coefficients in V")
    varying = VaryingSearch(system, backend, tried, autonomous)
    for proof, claim in varying.candidates():
        if rate is not None and claim.rate < rate:
            tried.append(
                f"the best {claim.decay} rate found is {text(claim.rate)}"
                if claim.decay
                else "the bound does not decay"
            )
            return
        yield proof, claim if rate is None else replace(claim, rate=rate)


@quietly
def estimate(system: System, backend: Backend, fastest_only: bool = False) -> tuple[str, float, bool] | None:
    """The decay, about the best rate, and whether the bound tends to zero. It is a guide for tuning, not a theorem."""
    autonomous = is_autonomous(system)
    try:
        if autonomous and not is_flat(system):
            constant = ConstantSearch(system, backend)
            if constant.is_hopeless():
                return None
            if (climb := constant.climb).found:
                return system.clock.constant_decay, climb.best(), not system.noisy
        if autonomous and fastest_only:
            return None
        varying = VaryingSearch(system, backend, [], autonomous)
        if (reach := varying.reach()) is None or (reach.noise_exponent() or 0) < 0:
            return None
    except _STOPS:
        return None
    if reach.noise_exponent() or reach.ansatz.shape == 1:
        return "polynomial", reach.value(), reach.tends_to_zero()
    return varying.families.decay(reach.ansatz.shape), reach.rate / float(1 - reach.ansatz.shape), reach.tends_to_zero()
