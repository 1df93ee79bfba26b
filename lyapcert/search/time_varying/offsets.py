"""The offset B and the logarithm that absorb a proof's noise: A(B) + r B + C D/s >= N from the start on."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from flint import fmpq

from lyapcert.checker.proof import Claim, Proof
from lyapcert.checker.rules.linear import exponent_of, log_source
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.positivity import nonnegative
from lyapcert.exact.scalars import Scalar, leading, sign, to_float
from lyapcert.exact.time.functions import TIME
from lyapcert.model.system import System
from lyapcert.sdp.guessing import simple

_NEAR_RESONANCE = fmpq(1, 50)
"""So close to a logarithm, a power's coefficient is huge, and the logarithm makes the better bound."""


def with_offset(system: System, proof: Proof, claim: Claim, shape: fmpq) -> Claim | None:
    """The first of the candidates that absorbs the noise. The contraction is of order s^-shape."""
    for candidate, excess in _candidates(system, proof, claim, shape):
        if nonnegative(-excess, claim.start):
            return candidate
    return None


def _candidates(system: System, proof: Proof, claim: Claim, shape: fmpq) -> Iterator[tuple[Claim, Scalar]]:
    """Cancel the noise's leading terms one by one. After that, cover what is left by a single term."""
    steps = [(claim, proof.noise)]
    while steps[-1][1] and len(steps) <= (3 if claim.decay in (None, "polynomial") else 0):
        claim, left = steps[-1]
        term, absorbed = _absorber(system, proof, claim, shape, leading(left)[0])
        if (
            leading(absorbed)[0] != leading(left)[0]
            or (factor := leading(left)[1] / leading(absorbed)[1]) < 0
            and term is None
        ):
            break
        steps.append((_added(claim, term, factor), left - factor * absorbed))
    yield from steps
    for claim, left in steps[1::-1]:
        order = leading(left)[0] if claim.decay in (None, "polynomial") else -shape
        term, absorbed = _absorber(system, proof, claim, shape, order)
        ratio = left / absorbed * sign(absorbed)
        times = [claim.start + fmpq(2) ** power_ / 4 - fmpq(1, 4) for power_ in (*range(16), 24, 40, 80)]
        largest = max(filter(math.isfinite, (to_float(ratio, time) for time in times)), default=0.0)
        for room in (1.0, 1.05, 1.5) if largest > 0 else ():
            factor = simple(largest * room, (room - 1) / 2 or 1e-8) * sign(absorbed)
            yield _added(claim, term, factor), left - factor * absorbed


def _absorber(system: System, proof: Proof, claim: Claim, shape: fmpq, order: fmpq) -> tuple[Scalar | None, Scalar]:
    """A term of the offset, or None for the logarithm, and the noise of this order that it absorbs."""
    exponent = exponent_of(proof, claim)
    contraction = leading(proof.contraction)[1] if proof.contraction else ZERO
    if (
        shape == 1
        and exponent == contraction
        and isinstance(exponent, fmpq)
        and -_NEAR_RESONANCE <= order + 1 + exponent <= 0
    ):
        return None, log_source(system, claim, exponent)
    term = power(TIME + claim.shift, order + shape) if order + shape else ONE
    if absorbed := system.change(term) + proof.contraction * term:
        return term, absorbed
    return _absorber(system, proof, claim, shape, order + fmpq(1, 4))


def _added(claim: Claim, term: Scalar | None, factor: Scalar) -> Claim:
    if term is None:
        return replace(claim, logarithm=claim.logarithm + factor)
    return replace(claim, offset=claim.offset + factor * term)
