"""The checker's obligations as one LMI in unknowns that depend on the parameters alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement, count, product

from flint import fmpq

from lyapcert.checker.kernel import Theorem
from lyapcert.checker.obligations import Remainders, blocks, remainders
from lyapcert.checker.proof import Claim, Proof
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.parametric.cells import coefficients, factors
from lyapcert.exact.parametric.formulas import CLOCK, Formula
from lyapcert.exact.scalars import Scalar, is_constant, leading, series, sign
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import ATOM, Form
from lyapcert.model.system import System
from lyapcert.sdp.lmi import Lmi, Position
from lyapcert.search.lmi import SIGNS, Cell, Unknown, cells, family, label, proof_of, unknowns
from lyapcert.studies.formulas.exponents import antiderivative, by_exponent, coefficient_of, order_choices, order_of
from lyapcert.studies.formulas.guide import Guide, Site
from lyapcert.studies.formulas.starts import late_starts

_LOWEST_POWER = -3


@dataclass(frozen=True)
class Ansatz:
    """Variable i multiplies the function of time terms[i][1] in the unknown terms[i][0]. The first is the weight's.

    V contracts at rate * shape, and all is to hold for times after `origin`.
    """

    unknowns: list[Unknown]
    terms: list[tuple[int, Scalar]]
    shape: Scalar
    claim: Claim
    origin: Scalar
    sample: Combination
    """The variables' values in the proof at the sample point."""
    extras: list[int] = field(default_factory=list)
    """The variables that are zero if V is the measure itself, which gives the best constant."""

    def identities(self) -> set[int]:
        """The multipliers of equalities. They cost nothing, and cancel the terms that would raise a noise floor."""
        unknowns = (self.unknowns[index] for index, _ in self.terms)
        return {key for key, unknown in enumerate(unknowns) if unknown.field != "lyapunov" and not unknown.signed}

    def argument(
        self, system: System, guide: Guide, point: Combination, rate: Scalar, sites: Sequence[Site]
    ) -> tuple[Proof, Claim]:
        """V is scaled as the user gave it, or so that its first function value leads with the factor 1."""
        values = Combination()
        for variable, (index, function) in enumerate(self.terms):
            values.add({index: point.get(variable, ZERO) * function})
        first = (
            leading(values[index])[1]
            for index, unknown in enumerate(self.unknowns)
            if unknown.field == "lyapunov" and index in values and (system.given or min(unknown.piece)[0] == ATOM)
        )
        # Dividing by a sum with a square root brings the poles of its conjugate. Another scale may have none.
        scales = [next(first, ONE), *(leading(x)[1] for x in values.values())]
        scaled = min((values / scale for scale in scales if sign(scale) > 0), key=lambda x: _poles(x, sites))
        proof = proof_of(self.unknowns, scaled, rate * self.shape)
        offset = proof.noise / rate if self.shape or not proof.noise else antiderivative(proof.noise, guide)
        return proof, replace(self.claim, rate=rate, offset=offset)


def _poles(values: Combination, sites: Sequence[Site]) -> int:
    """How many of the weight and the denominators' factors change sign between the sites."""
    below = factors(x.below for x in values.values() if isinstance(x, Formula))
    signs = [{sign(site.polynomial(p)) for site in sites} for p in below]
    return sum(len(found) > 1 for found in (*signs, {sign(site(leading(values[0])[1])) for site in sites}))


def ansatzes(system: System, sample: Theorem, guide: Guide) -> Iterator[Ansatz]:
    """Families that are shaped like the proof at a sample point, the narrowest first."""
    found, proof, claim = unknowns(system, family(system)), sample.proof, sample.claim
    values = [_value(unknown, system, sample) for unknown in found]
    if guide.exponent:
        yield from _with_exponent(system, found, values, sample, guide)
        return
    if claim.decay in ("exponential", "geometric") and all(map(is_constant, values)):
        terms = [(index, ONE) for index in range(len(found))]
        plain = Claim(claim.decay, ONE, claim.start)
        extras = [
            index
            for index, unknown in enumerate(found if not system.noisy else ())
            if unknown.field == "lower_bound"
            or (unknown.field == "lyapunov" and min(unknown.piece) not in system.measure)
        ]
        yield Ansatz(found, terms, ONE, plain, claim.start, Combination().add(dict(enumerate(values))), extras)
    if claim.decay != "polynomial" or proof.noise or proof.powers or not isinstance(claim.rate, fmpq):
        return
    # A whole exponent stays in the weight. Any other may be a formula, so V is divided by its weight.
    growth = claim.rate if claim.rate.q == 1 and not proof.contraction else ZERO
    s = TIME + claim.shift
    unit = power(s, growth - leading(proof.weight)[0])
    known = [series(value * unit, claim.shift, _LOWEST_POWER if not growth else 0) if value else {} for value in values]
    if any(exponent.q > 1 for powers in known for exponent in powers):
        return
    top, earliest = int(growth.p), fmpq(system.dynamics.earliest)
    lowest = 0 if growth else int(min(min(powers, default=ZERO) for powers in known).p)
    narrow = [[int(exponent.p) for exponent in powers] for powers in known]
    filled = [list(range(lowest, max(powers) + 1)) if powers else [] for powers in narrow]
    wide = [list(range(lowest, top + 1)) for _ in found]
    late = late_starts(system, guide)
    # Late enough, the leading terms suffice if the lower bound may give up a share of the measure.
    lean = [
        [top if unknown.field == "lower_bound" else max(powers)] if powers else []
        for unknown, powers in zip(found, narrow, strict=True)
    ]
    origins = dict.fromkeys((earliest, *late, claim.start))
    for choice, origin in (
        *product([lean], [earliest, *late] if late else []),
        *product((narrow, filled, wide), origins),
    ):
        chosen = [(0, top), *((index, e) for index, powers in enumerate(choice) if index for e in powers)]
        yield Ansatz(
            found,
            [(index, power(s, exponent)) for index, exponent in chosen],
            ZERO if growth else 1 / s,
            Claim("polynomial", ONE, origin if growth or origin + claim.shift else origin + 1, claim.shift),
            origin,
            Combination().add({i: known[index].get(fmpq(e), ZERO) for i, (index, e) in enumerate(chosen)}),
        )


def _with_exponent(
    system: System, found: list[Unknown], values: list[Scalar], sample: Theorem, guide: Guide
) -> Iterator[Ansatz]:
    """The weight carries the rate, and all starts as soon as t + shift is at least 1."""
    if sample.claim.decay != "polynomial" or sample.proof.contraction or sample.proof.powers or sample.floor:
        return
    claim = Claim("polynomial", order_of(sample.claim.rate, guide), max(ZERO, 1 - guide.shift), guide.shift)
    for choice in order_choices(system, found, values, guide):
        chosen = [(index, order) for index, orders in enumerate(choice) for order in orders]
        terms = [(index, power(guide.clock + guide.shift, order)) for index, order in chosen]
        known = {key: coefficient_of(values[index], order, guide) for key, (index, order) in enumerate(chosen)}
        yield Ansatz(found, terms, ZERO, claim, claim.start, Combination().add(known))


def _value(unknown: Unknown, system: System, sample: Theorem) -> Scalar:
    held = getattr(sample.proof, unknown.field)
    if unknown.field != "lyapunov":
        return held.get(unknown.piece, ZERO) if isinstance(held, Mapping) else held
    if sample.system.given:
        term = min(sample.system.given)
        return held.get(term, ZERO) / sample.system.given[term]
    by_name = {sample.system.name(term): value for term, value in held.items()}
    return by_name.get(system.name(min(unknown.piece)), ZERO)


def pencil(system: System, ansatz: Ansatz, guide: Guide) -> Lmi:
    """In it the key ~v stands for the rate times variable v."""
    table: dict[Cell, Combination] = defaultdict(Combination)
    for variable, (index, function) in enumerate(ansatz.terms):
        proof = ansatz.unknowns[index].proof(function)
        for cell, value in cells(system, remainders(system, proof), proof.lyapunov):
            table[cell].add({variable: value})
        for cell, value in cells(system, Remainders(Form(), proof.lyapunov * -ansatz.shape)):
            table[cell].add({~variable: value})
        if ansatz.unknowns[index].signed:
            table[(label(SIGNS, index),) * 2].add({variable: function})
    entries = {(i, j): value for (i, j), value in table.items() if i is not None and value}
    equalities = [value for (i, _), value in table.items() if i is None]
    lmi = Lmi(entries, equalities)
    if all(is_constant(x) for part in table.values() for x in part.values()):
        return lmi
    return _at_all_times(by_exponent(lmi, guide) if guide.exponent else lmi, guide, ansatz.origin, len(ansatz.terms))


def _by_power(
    parts: Mapping[Position, Combination], guide: Guide, origin: Scalar
) -> dict[Position, dict[int, Combination]]:
    """The coefficients of the powers of t - origin, once a common denominator is cleared."""
    common = guide.one
    for x in (guide.lift(x) for part in parts.values() for x in part.values() if not is_constant(x)):
        common *= x.below / common.gcd(x.below)
    factor = ONE
    for p, multiplicity in common.factor()[1]:
        factor *= abs(guide.quotient(p)) ** multiplicity if p.degrees()[CLOCK] else ONE
    found: dict[Position, dict[int, Combination]] = {position: defaultdict(Combination) for position in parts}
    for position, part in parts.items():
        for key, x in part.items():
            moved = guide.lift(guide.lift(x * factor).shifted(origin))
            for exponent, coefficient in coefficients(moved.above, CLOCK).items():
                found[position][exponent].add({key: guide.quotient(coefficient, moved.below)})
    return found


def _at_all_times(lmi: Lmi, guide: Guide, origin: Scalar, first_free: int) -> Lmi:
    """A polynomial matrix is semidefinite for s > 0 if it is a sum of squares in the rows times powers of sqrt(s).

    The new rows are those products, and new variables move weight between entries that belong to one power.
    """
    entries: dict[Position, Combination] = {}
    equalities = [part for x in lmi.equalities for part in _by_power({(0, 0): x}, guide, origin)[0, 0].values()]
    variables, labels = count(first_free), count()
    for block in blocks(lmi.entries):
        parts = _by_power({at: entry for at, entry in lmi.entries.items() if at[0] in block}, guide, origin)
        spans = {i: range(min(parts[i, i]), max(parts[i, i]) + 1) if (i, i) in parts else range(0) for i in block}
        rows = {(i, a): next(labels) for i in block for a in spans[i]}
        for i, j in combinations_with_replacement(block, 2):
            places: dict[int, list[Position]] = defaultdict(list)
            for a, b in sorted(product(spans[i], spans[j]), key=lambda pair: abs(pair[0] - pair[1])):
                if (a + b) % 2 == 0 and (i != j or a == b or (a < b and len(block) > 1)):
                    places[(a + b) // 2].append((rows[i, a], rows[j, b]))
            known = parts.get((i, j), {})
            equalities += [part for exponent, part in known.items() if exponent not in places]
            for exponent, (home, *others) in places.items():
                entries[home] = Combination(known.get(exponent, {}))
                for other in others:
                    entries[other] = Combination({next(variables): ONE})
                    entries[home].add(entries[other], -2 * ONE if i == j else -ONE)
    return Lmi(entries, equalities)
