"""Templates for a proof in formulas: each unknown is a sum of fixed functions of time, with coefficients to be found.

The coefficients depend on the parameters alone. The functions of time are copied from the proof at a sample point.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from flint import fmpq

from lyapcert.checker.kernel import Theorem
from lyapcert.checker.proof import Claim
from lyapcert.exact.elementary import power, time
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.parametric.cells import factors
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.scalars import Scalar, as_rational, is_constant, leading, series, sign
from lyapcert.model.forms import ATOM
from lyapcert.model.system import System
from lyapcert.sdp.lmi import SCALE
from lyapcert.search.lmi import Argument, Unknown, nested_unknowns, proof_of, unknowns
from lyapcert.studies.formulas.exponents import exponent_choices, exponent_formula
from lyapcert.studies.formulas.local import LocalDomain, SamplePoint
from lyapcert.studies.formulas.offsets import with_offset
from lyapcert.studies.formulas.starts import late_starts

_WEIGHT = 0
"""The index of the weight among the unknowns."""
_LOWEST_POWER = -3
"""Of t + shift, in a proof whose weight is 1. Multipliers of a second-order flow go that low."""


class Monomial(NamedTuple):
    """A function of time in the unknown with this index."""

    unknown: int
    function: Scalar


@dataclass(frozen=True)
class Template:
    """Variable i of the LMI is the coefficient of `monomials[i]`. The first belongs to the weight."""

    unknowns: list[Unknown]
    monomials: list[Monomial]
    rate_factor: Scalar
    """V contracts at the rate times this: 1, 1/(t + shift), or 0 where the growth of the weight is the rate."""
    claim: Claim
    """All of the claim but its offset and, where V contracts, its rate."""
    origin: Scalar
    """The LMI is to hold at all times after this one."""
    sample: Combination
    """The variables' values in the proof at the sample point."""
    beyond_measure: Sequence[int] = ()
    """The variables that are zero if V is the measure itself, which gives the best constant."""
    is_narrowed: bool = False
    """Whether a wider template follows. Then a proof that serves only some of the sample points is not taken."""

    def equality_multipliers(self) -> set[int]:
        """The variables that multiply equalities. They cost nothing, and cancel terms that would raise a floor."""
        owners = (self.unknowns[monomial.unknown] for monomial in self.monomials)
        return {key for key, unknown in enumerate(owners) if unknown.field != "lyapunov" and not unknown.signed}

    def argument(self, system: System, solution: Combination, rate: Scalar, points: Sequence[SamplePoint]) -> Argument:
        """The proof with these coefficients, which is to serve at these points."""
        values = Combination()
        for variable, (index, function) in enumerate(self.monomials):
            values.add({index: solution.get(variable, ZERO) * function})
        proof = proof_of(self.unknowns, self._normalised(system, values, points), rate * self.rate_factor)
        return proof, with_offset(system, proof, replace(self.claim, rate=rate))

    def plainer_v(self, solution: Combination, local: LocalDomain) -> list[Combination]:
        """Equations that fix V with its quadratic part rescaled, so that its first coefficient is a single term.

        The solver uses all of a proof's room, which often puts a factor such as L/(L - mu) on the quadratic part.
        There are no equations if there is no such factor.
        """
        owners = {key: self.unknowns[monomial.unknown] for key, monomial in enumerate(self.monomials)}
        in_v = {key: min(one.piece)[0] != ATOM for key, one in owners.items() if one.field == "lyapunov"}
        first = next((solution[key] for key, is_quadratic in in_v.items() if is_quadratic and key in solution), None)
        if not isinstance(first, Formula) or len(first.below) == 1:
            return []
        factor = local.greatest_term(first.above) / local.greatest_term(first.below) / first
        values = {key: solution.get(key, ZERO) * (factor if is_quadratic else 1) for key, is_quadratic in in_v.items()}
        return [Combination({key: ONE}).add({SCALE: -value}) for key, value in values.items()]

    def _normalised(self, system: System, values: Combination, points: Sequence[SamplePoint]) -> Combination:
        """V as the user gave it, or with the factor 1 on its first function value, unless that brings poles.

        Dividing by a sum with a square root brings the poles of its conjugate. Another scale may have none.
        """
        usual = (
            leading(values[index])[1]
            for index, unknown in enumerate(self.unknowns)
            if unknown.field == "lyapunov" and index in values and (system.given or min(unknown.piece)[0] == ATOM)
        )
        scales = [next(usual, ONE), *(leading(x)[1] for x in values.values())]
        return min((values / scale for scale in scales if sign(scale) > 0), key=lambda x: _sign_changes(x, points))


def _sign_changes(values: Combination, points: Sequence[SamplePoint]) -> int:
    """How many of the weight and the denominators' factors change sign between the points."""
    denominators = factors(x.below for x in values.values() if isinstance(x, Formula))
    signs = [{sign(point.polynomial(p)) for point in points} for p in denominators]
    signs.append({sign(point(leading(values[_WEIGHT])[1])) for point in points})
    return sum(len(found) > 1 for found in signs)


def templates(system: System, sample: Theorem, local: LocalDomain, has_room: bool = False) -> Iterator[Template]:
    """Templates that are shaped like the proof at the sample point, the narrowest first. There may be none.

    A rate below the best one `has_room`, so that the textbook's smaller family may serve.
    """
    found, proof, claim = unknowns(system, system.pieces()), sample.proof, sample.claim
    values = [_sample_value(unknown, system, sample) for unknown in found]
    # The sample's proof may use less memory than the system has, and so start earlier than it can.
    claim = replace(claim, start=max(claim.start, fmpq(system.dynamics.earliest)))
    for x in system.varying:
        local.lift(x)  # so that the domain knows of a fractional power of time
    if claim.decay == system.clock.constant_decay:
        if all(map(is_constant, values)):
            for fewer in nested_unknowns(system)[:-1] if has_room else ():
                known = [_sample_value(unknown, system, sample) for unknown in fewer]
                yield replace(_with_constants(system, fewer, known, claim), is_narrowed=True)
            yield _with_constants(system, found, values, claim)
    elif local.exponent:
        if claim.decay == "polynomial" and not (proof.contraction or proof.powers or sample.floor):
            yield from _with_ranging_exponent(system, found, values, sample, local)
    elif claim.decay in ("polynomial", None) and not proof.powers and isinstance(claim.rate, fmpq):
        yield from _with_whole_powers(system, found, values, sample, local)


def _sample_value(unknown: Unknown, system: System, sample: Theorem) -> Scalar:
    """An unknown's value in the sample's proof. The two systems may number their terms differently."""
    held = getattr(sample.proof, unknown.field)
    if unknown.field != "lyapunov":
        return held.get(unknown.piece, ZERO) if isinstance(held, Mapping) else held
    if sample.system.given:
        term = min(sample.system.given)
        return held.get(term, ZERO) / sample.system.given[term]
    by_name = {sample.system.name(term): value for term, value in held.items()}
    return by_name.get(system.name(min(unknown.piece)), ZERO)


def _possible_start(sample: Theorem, wanted: Scalar) -> Scalar:
    """The wanted start, or the sample's if the equations have a pole there at which no solution of interest begins."""
    is_possible = not isinstance(wanted, fmpq) or sample.system.dynamics.can_start_at(wanted)
    return wanted if is_possible else sample.claim.start


def _with_constants(system: System, found: list[Unknown], values: list[Scalar], claim: Claim) -> Template:
    """An exponential or geometric rate. With noise the floor matters more than that V is the measure."""
    beyond_measure = [
        index
        for index, unknown in enumerate(found)
        if unknown.field == "lower_bound" or (unknown.field == "lyapunov" and min(unknown.piece) not in system.measure)
    ]
    return Template(
        found,
        [Monomial(index, ONE) for index in range(len(found))],
        rate_factor=ONE,
        claim=Claim(claim.decay, ONE, claim.start),
        origin=claim.start,
        sample=Combination().add(dict(enumerate(values))),
        beyond_measure=() if system.noisy else beyond_measure,
    )


def _with_whole_powers(
    system: System, found: list[Unknown], values: list[Scalar], sample: Theorem, local: LocalDomain
) -> Iterator[Template]:
    """A polynomial rate or a mere bound, with whole powers of s = t + shift.

    A whole exponent stays in the weight. Any other may be a formula, so V is divided by its weight and contracts at
    rate/s instead.
    """
    proof, claim = sample.proof, sample.claim
    rate = as_rational(claim.rate)
    # With noise, the offset may set the rate, so the weight keeps its own growth.
    growth = rate if rate and not proof.noise else leading(proof.weight)[0]
    contracts = bool(proof.contraction) or growth.q > 1
    top = ZERO if contracts else growth
    s = time() + claim.shift
    rescale = power(s, top - leading(proof.weight)[0])
    known = [series(value * rescale, claim.shift, 0 if top else _LOWEST_POWER) if value else {} for value in values]
    if any(exponent.q > 1 for powers in known for exponent in powers):
        return
    as_in_sample = [[int(exponent) for exponent in powers] for powers in known]
    lowest = 0 if top else min(min(powers, default=0) for powers in as_in_sample)
    without_holes = [list(range(lowest, max(powers) + 1)) if powers else [] for powers in as_in_sample]
    everything = [list(range(lowest, int(top) + 1)) for _ in found]
    # Late enough, the leading terms suffice if the lower bound may give up a share of the measure.
    leading_only = [
        [int(top) if unknown.field == "lower_bound" else max(powers)] if powers else []
        for unknown, powers in zip(found, as_in_sample, strict=True)
    ]
    earliest, late = fmpq(system.dynamics.earliest), late_starts(system, local)
    for exponents, origin in (
        *product([leading_only], [earliest, *late] if late else []),
        *product((as_in_sample, without_holes, everything), dict.fromkeys((earliest, *late, claim.start))),
    ):
        chosen = [(_WEIGHT, int(top)), *((i, e) for i, powers in enumerate(exponents) if i != _WEIGHT for e in powers)]
        # A contraction of rate/s is infinite at s = 0.
        start = _possible_start(sample, origin if not contracts or origin + claim.shift else origin + 1)
        yield Template(
            found,
            [Monomial(index, power(s, exponent)) for index, exponent in chosen],
            rate_factor=1 / s if contracts else ZERO,
            claim=Claim(claim.decay, rate, start, claim.shift),
            origin=origin,
            sample=Combination().add({key: known[i].get(fmpq(e), ZERO) for key, (i, e) in enumerate(chosen)}),
        )


def _with_ranging_exponent(
    system: System, found: list[Unknown], values: list[Scalar], sample: Theorem, local: LocalDomain
) -> Iterator[Template]:
    """The growth of the weight is the rate. The checker's bounds on a ranging power need t + shift >= 1."""
    start = _possible_start(sample, max(ZERO, 1 - local.shift))
    claim = Claim("polynomial", exponent_formula(sample.claim.rate, local), start, local.shift)

    def coefficient(index: int, exponent: Scalar) -> Scalar:
        at_sample = as_rational(local.point(exponent))
        return series(values[index], local.shift, at_sample).get(at_sample, ZERO)

    for exponents in exponent_choices(system, found, values, local):
        chosen = [(index, exponent) for index, powers in enumerate(exponents) for exponent in powers]
        yield Template(
            found,
            [Monomial(index, power(time() + local.shift, exponent)) for index, exponent in chosen],
            rate_factor=ZERO,
            claim=claim,
            origin=start,
            sample=Combination().add({key: coefficient(*pair) for key, pair in enumerate(chosen)}),
        )
