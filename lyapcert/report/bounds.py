"""A theorem's bound on its measure: as text with every constant explicit, as a number, and as a time to accuracy."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal

from flint import arb, fmpq

from lyapcert.checker.comparison import exponent_of
from lyapcert.checker.kernel import Theorem
from lyapcert.checker.obligations import blocks, dense, gram_entries
from lyapcert.errors import ProblemError
from lyapcert.exact.algebraic.numbers import Algebraic
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.positivity import nonnegative, semidefinite
from lyapcert.exact.rounding import float_above, from_float
from lyapcert.exact.scalars import Scalar, enclose, is_constant, leading, precision, sign, to_float, value_at
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import ATOM, UNIT
from lyapcert.report.expressions import Writer, grouped, total

Initial = tuple[Scalar, str]
"""V at the start, as a positive coefficient times some text."""

_SCANNED = [2.0 ** (n / 4) for n in range(-120, 200)] + [2.0**n for n in range(50, 1000, 10)]


@dataclass(frozen=True)
class WrittenBound:
    text: str
    rounded: bool
    """Whether a long number gave way to a decimal, always so that the bound grows."""
    arrival: str | None = None
    """In finite time, when the bound reaches zero at the latest, if that has a closed form."""


def written_bound(theorem: Theorem, initial: Initial | None = None) -> WrittenBound:
    """The right-hand side of "measure <= ...", in V(start) or in what `initial` says that is."""
    claim = theorem.claim
    writer = Writer(theorem.system.problem.clock, claim.start)
    initial = initial or (ONE, f"V({claim.start})")
    if claim.power == 1:
        return WrittenBound(_linear_text(theorem, writer, initial), writer.rounded)
    bound, arrival = _power_text(theorem, writer, initial)
    return WrittenBound(bound, writer.rounded, arrival)


def bound_text(theorem: Theorem, initial: Initial | None = None) -> str:
    return written_bound(theorem, initial).text


def _deficit(theorem: Theorem, writer: Writer) -> Scalar:
    """What a negative offset at the start adds to V there. A positive one is given away, for a simpler bound."""
    deficit = writer.above(-theorem.claim.offset, theorem.claim.start)
    return ZERO if nonnegative(-deficit, theorem.claim.start) else deficit


def _is_nonnegative(theorem: Theorem) -> bool:
    """Whether the measure, and so V, is plainly nonnegative: squares, and values above their tangent at x*."""
    system, start = theorem.system, theorem.claim.start
    oracles, entries = system.dynamics.oracles, gram_entries(system.measure)
    for term, factor in system.measure.items():
        if term[0] == ATOM and term[1]:
            if term[1] not in system.dynamics.atom_origins or not nonnegative(factor, start):
                return False
            low = oracles[system.dynamics.atom_origins[term[1]][0].name].low
            if len(oracles) > 1 and (low is None or sign(low) < 0):
                return False
    return all(semidefinite(dense(entries, rows), start).proved for rows in blocks(entries))


def _linear_text(theorem: Theorem, writer: Writer, initial: Initial) -> str:
    proof, claim = theorem.proof, theorem.claim
    (size, first), exponent, deficit = initial, exponent_of(proof, claim), _deficit(theorem, writer)
    if deficit:
        size, first = ONE, f"({writer.product(size, [first], up=None)} + {writer.product(deficit)})"
    if not (_is_nonnegative(theorem) and nonnegative(deficit, claim.start)):
        first = f"max(0, {first})"
    scale, factors = _decay(theorem, writer)
    terms = [writer.times([size, scale, 1 / proof.weight], [*factors, first])]
    s, origin = TIME + claim.shift, claim.start + claim.shift
    if claim.logarithm:
        logarithm = f"log({writer.product(s / origin, up=None)})"
        terms.append(writer.times([claim.logarithm, power(s, -exponent), 1 / proof.weight], [logarithm]))
    floor = theorem.floor or ZERO
    if excess := claim.offset - floor * proof.weight:
        terms.append(writer.times([excess, 1 / proof.weight]))
    return total([*terms, writer.product(floor)] if floor else terms)


def _decay(theorem: Theorem, writer: Writer) -> tuple[Scalar, list[str]]:
    """D(t)/D(start), as an exact function times factors in words."""
    claim, exponent = theorem.claim, exponent_of(theorem.proof, theorem.claim)
    s, origin = TIME + claim.shift, claim.start + claim.shift
    elapsed = writer.product(TIME - claim.start, up=None)
    if claim.decay == "geometric":
        ratio = writer.product(1 - claim.rate)
        if ratio == "1":
            ratio = f"1 - {writer.product(claim.rate, up=False)}"
        return ONE, [f"{grouped(ratio)}^{grouped(elapsed)}"]
    if claim.decay in ("exponential", "stretched"):
        rate = writer.number(claim.rate, up=False)
        if claim.stretch == 1 and not claim.start:
            return ONE, [f"exp({writer.product(-rate * TIME, up=None)})"]
        if claim.stretch != 1:
            elapsed = writer.raised(writer.product(s, up=None), claim.stretch)
            elapsed += f" - {origin if origin == 1 else writer.raised(str(origin), claim.stretch)}" if origin else ""
        return ONE, [f"exp({writer.product(-rate, [f'({elapsed})' if origin or claim.start else elapsed], up=None)})"]
    if not exponent:
        return ONE, []
    if isinstance(exponent, Algebraic) or (isinstance(exponent, fmpq) and exponent.q > 10**4):
        exponent = writer.number(exponent, up=False)
    if isinstance(exponent, fmpq) and isinstance(claim.start, fmpq):
        return writer.number(writer.above(power(s, exponent), claim.start), up=True) * power(s, -exponent), []
    return ONE, [writer.raised(writer.product(s / origin, up=None), -exponent)]


def _power_text(theorem: Theorem, writer: Writer, initial: Initial) -> tuple[str, str | None]:
    claim, eta = theorem.claim, theorem.claim.power - 1
    pace = theorem.system.change(claim.progress)
    gained = writer.product(abs(eta) * (claim.progress - writer.above(claim.progress, claim.start)), up=False)
    if eta > 0 and writer.rounded and "-" in gained.replace("e-", ""):
        # Rounded down, it may dip below zero at the start, and outweigh the power of a large V.
        gained = f"max(0, {gained})"
    first = writer.raised(writer.product(initial[0], [initial[1]]), -eta)
    if eta > 0:
        base, arrival = f"{first} + {gained}", None
    else:
        base = f"max(0, {first} - {f'({gained})' if ' + ' in gained or ' - ' in gained else gained})"
        waits = [str(claim.start)] if claim.start else []
        arrival = total([*waits, writer.product(-1 / (eta * pace), [first])]) if is_constant(pace) else None
    return writer.product(1 / theorem.proof.weight, [writer.raised(base, -1 / (eta * claim.root))]), arrival


def _at(function: Scalar, t: fmpq) -> arb:
    """The value, or at a removable singularity its limit. Not finite at a pole."""
    if (ball := enclose(function, t)).is_finite() or (limit := value_at(function, t)) is None:
        return ball
    return enclose(limit)


def _raised(base: arb, exponent: Scalar) -> arb:
    """A base that may be zero is taken at its upper end."""
    if not exponent:
        return arb(1)
    if base > 0:
        return base ** enclose(exponent)
    return base.upper() ** enclose(exponent) if base.upper() > 0 else arb(0)


def _enclosed(theorem: Theorem, first: arb, t: fmpq) -> arb:
    proof, claim = theorem.proof, theorem.claim
    if claim.power != 1:
        eta, gained = claim.power - 1, _at(claim.progress, t) - _at(claim.progress, claim.start)
        level = _raised(_raised(first, -eta) + arb(eta) * gained, -1 / (eta * claim.root)) if first > 0 else arb(0)
        return level / _at(proof.weight, t)
    s, origin, exponent = arb(t + claim.shift), arb(claim.start + claim.shift), exponent_of(proof, claim)
    if claim.decay == "geometric":
        decay = _raised(enclose(1 - claim.rate), t - claim.start)
    elif claim.decay in ("exponential", "stretched"):
        decay = (enclose(claim.rate) * (_raised(origin, claim.stretch) - _raised(s, claim.stretch))).exp()
    else:
        decay = _raised(s / origin, -exponent)
    level = _at(claim.offset, t) + decay * (first - _at(claim.offset, claim.start).min(0)).max(0)
    if claim.logarithm:
        level += enclose(claim.logarithm) * _raised(s, -exponent) * (s / origin).log()
    return level / _at(proof.weight, t)


def bound_value(theorem: Theorem, initial: float, t: float) -> float:
    """The bound at time t, if V is `initial` at the start. It is infinite where the theorem says nothing."""
    if not (math.isfinite(initial) and math.isfinite(t)) or (time := from_float(float(t))) < theorem.claim.start:
        return math.inf
    with precision(128):
        value = _enclosed(theorem, arb(float(initial)), time)
        return float(value) if value.is_finite() else math.inf


@dataclass(frozen=True)
class Accuracy:
    """When a bound falls below epsilon for good, or what stands in the way."""

    epsilon: float
    time: float | None
    """A whole number for an iteration. None with no decay, a floor in the way, or a bound above epsilon at 1e298."""
    floor: float | None
    noise_factor: float | None = None
    """A floor in the way falls below epsilon once the noise's variance is less than this share of itself."""
    clock: str = "t"

    def __str__(self) -> str:
        if self.time is not None:
            shown = self.time if isinstance(self.time, int) else Writer("t", ZERO).number(from_float(self.time), True)
            digits = shown if isinstance(shown, int) else Decimal(int(shown.p)) / int(shown.q)
            return f"the bound is at most {self.epsilon:g} for {self.clock} >= {digits}"
        if self.noise_factor is None:
            return f"the bound is not known to stay below {self.epsilon:g}"
        return (
            f"the floor {self.floor:g} is not below {self.epsilon:g}: "
            f"the variance of the noise must shrink to less than {self.noise_factor:g} times its value"
        )


def time_to_accuracy(theorem: Theorem, initial: float, epsilon: float) -> Accuracy:
    """From V at the start. The last crossing is found in floating point, by a scan of times and a bisection."""
    if not (math.isfinite(initial) and math.isfinite(epsilon) and epsilon >= 0):
        raise ProblemError("the value of V must be a finite number, and epsilon a finite number >= 0")
    clock, start = theorem.system.problem.clock, float_above(theorem.claim.start)
    floor = None if theorem.floor is None else float_above(theorem.floor)
    if floor is None or (epsilon <= floor and theorem.claim.decay != "finite_time"):
        factor = _noise_factor(theorem, epsilon / floor) if floor and epsilon else None
        return Accuracy(epsilon, None, floor, factor, clock)

    def on_clock(t: float) -> float:
        return math.ceil(t) if clock == "k" else t

    high = None
    for low in map(on_clock, [*(start + delay for delay in reversed(_SCANNED)), start]):
        if bound_value(theorem, initial, low) > epsilon:
            break
        high = low
    while high is not None and low < (middle := on_clock((low + high) / 2)) < high:
        low, high = (middle, high) if bound_value(theorem, initial, middle) > epsilon else (low, middle)
    return Accuracy(epsilon, high, floor, None, clock)


def _noise_factor(theorem: Theorem, share: float) -> float | None:
    """The floor is linear in the noise. Under a tangent to V^p it goes as the p-th root, once the tangent is moved."""
    system, proof = theorem.system, theorem.proof
    # A constant in the measure or in a class adds to the floor, and does not shrink with the noise.
    forms = [system.measure, *(fact.form for oracle in system.dynamics.oracles.values() for fact in oracle.facts())]
    if not system.dynamics.stochastic or any(UNIT in form for form in forms):
        return None
    if not proof.powers:
        return share
    (name, multiplier), *others = proof.powers.items()
    plain = not others and system.powers[name].base == proof.lyapunov and proof.contraction == multiplier * proof.slope
    return share ** to_float(system.powers[name].exponent) if plain else None


def has_logarithm(theorem: Theorem) -> bool:
    """Whether a logarithm slows the rate. One on a term that falls faster than the rate does not."""
    claim = theorem.claim
    return bool(claim.logarithm) and (claim.decay is None or sign(leading(theorem.proof.weight)[0] - claim.rate) <= 0)
