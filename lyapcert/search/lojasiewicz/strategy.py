"""Łojasiewicz exponents other than 1/2: finite time, polynomial rates and noise floors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from flint import fmpq

from lyapcert.checker.kernel import verify
from lyapcert.checker.proof import Claim, Proof
from lyapcert.checker.rules.power import PowerClaim
from lyapcert.errors import CertificateError
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.positivity import positive, regular
from lyapcert.exact.scalars import Scalar, is_constant, leading, shifts, sign, to_float
from lyapcert.exact.time.functions import TIME
from lyapcert.model.decays import DecayName
from lyapcert.model.forms import Form
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.guessing import decimal, recognised, simple
from lyapcert.search.lmi import Argument
from lyapcert.search.lojasiewicz.descent import Descent, descents
from lyapcert.search.lojasiewicz.tangents import Mixture, intercept_of, mixture

_DELAYS = (0, *(4**n for n in range(16)))
_SHARES = (ONE, fmpq(3, 4), fmpq(1, 2), fmpq(1, 8))


def power_candidates(system: System, backend: Backend, rate: Scalar | None = None) -> Iterator[Argument]:
    """Proofs that use the system's powers, the best first. Finite time is offered whatever the rate."""
    for arguments in _attempts(system, backend, rate):
        for proof, claim in islice(_verified(system, arguments), 1):
            if rate is None or claim.decay == "finite_time":
                yield proof, claim
            elif claim.rate >= rate:
                yield from _verified(system, [(proof, replace(claim, rate=rate))])


def _verified(system: System, arguments: Iterable[Argument]) -> Iterator[Argument]:
    for proof, claim in arguments:
        try:
            verify(system, proof, claim)
        except CertificateError:
            continue
        yield proof, claim


def _attempts(system: System, backend: Backend, rate: Scalar | None) -> Iterator[Iterator[Argument]]:
    """Each attempt is one idea, in versions that concede more and more."""
    found = [
        (descent, *lower)
        for known in system.powers.values()
        if _is_allowed(system, known.base) and (lower := _lower_bound(system, known.base))
        for descent in descents(system, known)
    ]
    for descent, proof, root in sorted(found, key=lambda entry: _rank(entry[0]))[:3]:
        proof = replace(proof, decrease=descent.multipliers, powers={descent.power.name: descent.gain})
        if not descent.noise and not descent.growth:
            yield _without_noise(system, descent, proof, root)
        elif descent.power.exponent > 1 and root == 1:
            steady = all(map(is_constant, (descent.gain, descent.growth, descent.noise)))
            yield _lowest_floor(system, descent, proof, rate) if steady else _moving_tangent(system, descent, proof)
    if not system.varying and all(map(is_constant, (system.given or {}).values())):
        for exponent in dict.fromkeys(known.exponent for known in system.powers.values() if known.exponent > 1):
            powers = [known for known in system.powers.values() if known.exponent == exponent]
            if mixed := mixture(system, backend, powers):
                yield _from_mixture(system, mixed, rate)


def _rank(descent: Descent) -> tuple[fmpq | float, ...]:
    """The lowest power, then the least noise for the gain, then the greatest gain."""
    loss, (order, size) = (descent.noise + descent.growth) / descent.gain, leading(descent.gain)
    noise = (leading(loss)[0], to_float(leading(loss)[1])) if loss else (ZERO, 0.0)
    return bool(loss), descent.power.exponent, *noise, -order, -to_float(size)


def _ratio(form: Form, other: Form) -> Scalar | None:
    """The positive factor that turns the other into the form."""
    if not form or form.keys() != other.keys():
        return None
    factor = form[min(form)] / other[min(form)]
    return factor if sign(factor) > 0 and other * factor == form else None


def _is_allowed(system: System, lyapunov: Form) -> bool:
    """A given V may be rescaled, and no more."""
    return system.given is None or ((factor := _ratio(system.given, lyapunov)) is not None and is_constant(factor))


def _lower_bound(system: System, lyapunov: Form) -> tuple[Proof, fmpq] | None:
    """V >= (weight * measure)^root, from one fact or power at most."""
    if weight := _ratio(lyapunov, system.measure):
        return Proof(lyapunov, weight), ONE
    term = min(lyapunov)
    for fact in system.present_facts.values():
        factor = lyapunov[term] / fact.form[term] if term in fact.form else ZERO
        if sign(factor) > 0 and (weight := _ratio(lyapunov - fact.form * factor, system.measure)):
            return Proof(lyapunov, weight, lower_bound={fact.name: factor}), ONE
    for known in system.powers.values():
        if known.upper == lyapunov and (weight := _ratio(known.base, system.measure)):
            return Proof(lyapunov, weight), known.exponent
    return None


def _starts(system: System, descent: Descent) -> Iterator[fmpq]:
    """Ever later times from which the descent makes sense."""
    closed = system.problem.clock == "k" or bool(descent.noise)
    starts = (fmpq(system.dynamics.earliest + delay) for delay in _DELAYS)
    return (t for t in starts if positive(descent.gain, t, closed=False) and regular(descent.noise, t, closed))


def _without_noise(system: System, descent: Descent, proof: Proof, root: fmpq) -> Iterator[Argument]:
    """The progress is the integral of the gain's leading term, or a share of it."""
    p, (order, size) = descent.power.exponent, leading(descent.gain)
    if order <= -1:
        return
    rate = (order + 1) / (p - 1) / root + leading(proof.weight)[0] if p > 1 else ZERO
    integral = size / (order + 1) * power(TIME + max(shifts(descent.gain), default=ZERO), order + 1)
    decay: DecayName = "polynomial" if p > 1 else "finite_time"
    for start in _starts(system, descent):
        for share in _SHARES:
            yield proof, PowerClaim(decay, rate, start, power=p, progress=integral * share, root=root)


def _level(p: float, growth: float, noise: float) -> float:
    """The y > 0 with y^p = growth * y + noise, by bisection of the logarithm."""
    low = max(math.pow(noise, 1 / p), math.pow(growth, 1 / (p - 1)))
    high = low * 2 ** min(1 / (p - 1), 500)
    for _ in range(64):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (middle, high) if middle**p < growth * middle + noise else (low, middle)
    if not math.isfinite(high):
        raise OverflowError("the floor is too high for floating point")
    return high


def _with_tangent(descent: Descent, proof: Proof, slope: Scalar) -> Proof:
    intercept = intercept_of(slope, descent.power.exponent)
    contraction, noise = descent.gain * slope - descent.growth, descent.noise + descent.gain * intercept
    return replace(proof, contraction=contraction, noise=noise, slope=slope, intercept=intercept)


def _steady_claim(system: System, proof: Proof) -> Claim:
    start = fmpq(system.dynamics.earliest)
    return Claim(system.clock.constant_decay, proof.contraction, start, offset=proof.noise / proof.contraction)


def _lowest_floor(system: System, descent: Descent, proof: Proof, rate: Scalar | None) -> Iterator[Argument]:
    """Steeper tangents give any rate at all. The one where descent and noise balance gives the lowest floor."""
    p, gain, fastest = float(descent.power.exponent), descent.gain, system.clock.greatest_contraction
    if rate is None:
        best = p * _level(p, to_float(descent.growth / gain), to_float(descent.noise / gain)) ** (p - 1)
        rate = gain * (recognised(best, 1e-12) or decimal(best, 12)) - descent.growth
        rate = rate if fastest is None else min(rate, fastest)
    proof = _with_tangent(descent, proof, (rate + descent.growth) / gain)
    yield proof, _steady_claim(system, proof)


def _moving_tangent(system: System, descent: Descent, proof: Proof) -> Iterator[Argument]:
    """The tangent touches at the offset y s^-fall, which falls as fast as noise, growth and its own speed allow."""
    p, order = descent.power.exponent, leading(descent.gain)[0]
    falls = [(order + 1) / (p - 1)]
    falls += [(order - leading(x)[0]) / weight for x, weight in ((descent.noise, p), (descent.growth, p - 1)) if x]
    if (fall := min(falls)) < 0 or order <= -1:
        return
    for start in _starts(system, descent):
        shift = max(1 - start, *shifts(descent.gain), *shifts(descent.noise), ZERO)
        try:
            least = _least_height(descent, fall, start, shift)
        except OverflowError:
            continue
        for margin in (1.05, 2):
            height = simple(margin * least, 1e-2)
            steepness = simple(float(p) * to_float(height) ** float(p - 1), float(p - 1) / 300)
            moved = _with_tangent(descent, proof, steepness * power(TIME + shift, -fall * (p - 1)))
            offset = height * power(TIME + shift, -fall)
            if fall:
                yield moved, Claim("polynomial", fall + leading(proof.weight)[0], start, shift, offset=offset)
            else:
                decay = system.clock.decays[1 if order else 0]
                for share in _SHARES:
                    speed = share * leading(moved.contraction)[1] / (order + 1)
                    yield moved, Claim(decay, speed, start, shift, order + 1, offset)


def _least_height(descent: Descent, fall: fmpq, start: fmpq, shift: fmpq) -> float:
    """The least y for which, at sampled times, the descent at y s^-fall makes up for noise, growth and that fall."""
    heights = [0.0]
    for t in (start + fmpq(2**n - 1, 16) for n in (*range(14), *range(14, 80, 5))):
        s, gain = to_float(t + shift), to_float(descent.gain, t)
        growth, noise = max(0.0, to_float(descent.growth, t) + float(fall) / s), max(0.0, to_float(descent.noise, t))
        if gain > 0:
            heights.append(_level(float(descent.power.exponent), growth / gain, noise / gain) * s ** float(fall))
    return max(heights)


def _from_mixture(system: System, mixed: Mixture, rate: Scalar | None) -> Iterator[Argument]:
    """With noise, the share that gives the lowest floor. Without, one that falls as 1/s and contracts by 2 fall/s."""
    steep, fall = mixed.steep, 1 / (mixed.exponent - 1)
    if steep.noise:
        if rate is None:
            bent = mixed.proof(ONE).noise - steep.noise
            best = to_float(steep.noise / (fall * bent)) ** float(1 / (1 + fall)) if bent else 1.0
            rate = steep.contraction * simple(min(best, 1.0), 1e-3)
        proof = mixed.proof(rate / steep.contraction)
        yield proof, _steady_claim(system, proof)
        return
    shift = fmpq((2 * fall / steep.contraction).ceil())
    proof = mixed.proof(shift / (TIME + shift))
    offset = proof.noise / (proof.contraction - fall / (TIME + shift))
    yield proof, Claim("polynomial", fall, fmpq(system.dynamics.earliest), shift, offset=offset)
