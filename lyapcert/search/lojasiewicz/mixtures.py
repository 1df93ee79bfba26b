"""Tangents to the powers under any constant dynamics, such as momentum, where V is more than a function value.

One SDP finds a V with two proofs. The first shows that V contracts at some rate r if each power upper >= base^p is
replaced by a line through zero, upper >= slope * base. The second shows that V does not increase, from upper >= 0.
A share w of the first and 1 - w of the second prove contraction at w r for the slope w * slope. That line is made a
true tangent by its intercept, which counts as noise and is of order w^(p/(p - 1)).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from flint import fmpq

from lyapcert.checker.obligations import remainders
from lyapcert.checker.proof import Claim, Proof
from lyapcert.exact.elementary import time
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.scalars import Scalar, as_rational, to_float
from lyapcert.model.forms import Power
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.faces import interior
from lyapcert.sdp.rates import maximise_rate
from lyapcert.sdp.recognition import decimal, simple
from lyapcert.sdp.rounding import Preference, exact_point
from lyapcert.search.lmi import DECREASE, SIGNS, Argument, ProofLmi, proof_of, unknowns
from lyapcert.search.lojasiewicz.tangents import constant_claim, least_intercept

_NO_INCREASE = SIGNS + 1
"""The block of the second proof."""
_SHARE_OF_RATE, _ACCURACY = 0.9, 1e-2
"""Near the greatest contraction, V barely bounds the measure and the noise is large. The contraction sets only a
constant of the bound, so this share of it is taken."""
_SHARE_ACCURACY = 1e-3
"""The floor is stationary at the best share, so this costs about 1e-6 of it."""


@dataclass(frozen=True)
class Mixture:
    """The proof that V contracts, and the multipliers of the proof that it does not increase."""

    contracting: Proof
    no_increase: Combination
    exponent: fmpq

    def proof(self, share: Scalar) -> Proof:
        """The mixture with this share, between 0 and 1, of the proof that V contracts."""
        first = self.contracting
        slope = first.slope * share
        intercept = least_intercept(slope, self.exponent)
        return replace(
            first,
            contraction=first.contraction * share,
            noise=first.noise + sum(first.powers.values(), ZERO) * intercept,
            decrease=Combination(first.decrease) * share + self.no_increase * (1 - share),
            slope=slope,
            intercept=intercept,
        )


def by_mixture(system: System, backend: Backend, powers: Sequence[Power], rate: Scalar | None) -> Iterator[Argument]:
    """A proof from powers of one exponent above 1. With noise, it contracts at `rate` if that is given."""
    if mixture := _mixture(system, backend, powers):
        yield _with_floor(system, mixture, rate) if mixture.contracting.noise else _to_zero(system, mixture)


def _with_floor(system: System, mixture: Mixture, rate: Scalar | None) -> Argument:
    """A constant share w. With q = 1/(p - 1), the floor (n + b w^(1 + q))/(w r) is least at w^(1 + q) = n/(q b)."""
    first, q = mixture.contracting, 1 / (mixture.exponent - 1)
    if rate is None:
        b = mixture.proof(ONE).noise - first.noise
        best = to_float(first.noise / (q * b)) ** float(1 / (1 + q)) if b else 1.0
        rate = first.contraction * simple(min(best, 1.0), _SHARE_ACCURACY)
    proof = mixture.proof(rate / first.contraction)
    return proof, constant_claim(system, proof)


def _to_zero(system: System, mixture: Mixture) -> Argument:
    """The share c/(t + c). The intercept then allows the exponent q = 1/(p - 1), and c r >= 2 q outruns it."""
    q = 1 / (mixture.exponent - 1)
    shift = fmpq(as_rational(2 * q / mixture.contracting.contraction).ceil())
    proof = mixture.proof(shift / (time() + shift))
    offset = proof.noise / (proof.contraction - q / (time() + shift))
    return proof, Claim("polynomial", q, fmpq(system.dynamics.earliest), shift, offset=offset)


def _mixture(system: System, backend: Backend, powers: Sequence[Power]) -> Mixture | None:
    """Solve for both proofs at once. They share V, the noise and the multipliers of the powers."""
    # A slope of the order that smoothness allows keeps the SDP well scaled.
    curvature = next((oracle.high for oracle in system.dynamics.oracles.values() if oracle.high), ONE)
    slope = decimal(to_float(curvature * max(powers[0].upper.values(), default=ONE)) / 2, 1)
    found = unknowns(system, system.pieces())
    second_key = {index: len(found) + index for index, unknown in enumerate(found) if unknown.field == "decrease"}
    power_key = {power.name: key for key, power in enumerate(powers, 2 * len(found))}

    builder = ProofLmi(system)
    builder.add_constants(found)
    for index, unknown in enumerate(found):
        builder.add_form(_NO_INCREASE, second_key.get(index, index), remainders(system, unknown.proof()).decrease)
        if index in second_key and unknown.signed:
            builder.add_sign(second_key[index], second_key[index])
    for name, key in power_key.items():
        for block, line in ((DECREASE, slope), (_NO_INCREASE, ZERO)):
            builder.add_form(block, key, remainders(system, Proof(powers={name: ONE}, slope=line)).decrease)
        builder.add_sign(key, key)

    pencil, limit = builder.lmi(), system.clock.greatest_contraction
    if not (best := maximise_rate(pencil, backend, None if limit is None else to_float(limit), accuracy=_ACCURACY)):
        return None
    rate = decimal(_SHARE_OF_RATE * best.estimate, 2)
    noise = Combination({index: ONE for index, unknown in enumerate(found) if unknown.field == "noise"})
    terms = [Combination({index: ONE}) for index, unknown in enumerate(found) if unknown.field == "lyapunov"]
    if not (inside := interior(pencil.at(rate), backend)) or not (
        point := exact_point(inside, Preference(noise, terms))
    ):
        return None
    multipliers = {name: point[key] for name, key in power_key.items() if key in point}
    no_increase = Combination({found[index].piece: point[key] for index, key in second_key.items() if key in point})
    contracting = replace(proof_of(found, point, rate), powers=multipliers, slope=slope)
    return Mixture(contracting, no_increase, as_rational(powers[0].exponent))
