"""Where a change of units makes every parameter 1, the proof for that one problem is a proof for all."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from flint import fmpq

from lyapcert.checker.kernel import Theorem
from lyapcert.checker.proof import Claim, Proof
from lyapcert.checker.rules.power import PowerClaim
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO, Combination, Subspace
from lyapcert.exact.parametric.formulas import CLOCK, Formula
from lyapcert.exact.scalars import Scalar, Unsupported, is_constant
from lyapcert.model.forms import ATOM, UNIT, Form, Term
from lyapcert.model.system import System


def _degrees(x: Scalar) -> list[fmpq]:
    """Of each parameter in x, which must be a product of their powers and of something free of them."""
    if not isinstance(x, Formula):
        return []
    domain, first = x.domain, CLOCK + 1
    above, below = ({powers[first:] for powers in p.monoms()} for p in (x.above, x.below))
    if x.has_power() or len(above) > 1 or len(below) > 1 or not all(square.is_constant() for square in domain.roots):
        raise Unsupported("the parameters are more than a choice of units")
    pairs = zip(domain.names, above.pop(), below.pop(), strict=True)
    return [fmpq(a - b, 2 if name in domain.rooted else 1) for name, a, b in pairs]


class Units:
    """The dimension of each row, value, fact and of time, in powers of the parameters. Raises Unsupported if none fits.

    A dimension is a combination whose keys below the number of parameters are those, and whose others are unknown.
    """

    def __init__(self, system: System) -> None:
        self.system, self.symbols = system, list(system.dynamics.symbols.values())
        self._keys: dict[Hashable, int] = {}
        self.speed = self._unknown("speed") if system.problem.clock == "t" else Combination()
        self.solved = Subspace(self._equations())
        if any(key < len(self.symbols) for key in self.solved.pivots):
            raise Unsupported("the parameters are more than a choice of units")

    def _unknown(self, name: Hashable) -> Combination:
        return Combination({self._keys.setdefault(name, len(self.symbols) + len(self._keys)): ONE})

    def _term(self, term: Term) -> Combination:
        if term[0] == ATOM:
            return Combination() if term == UNIT else self._unknown(term)
        return self._unknown(term[0]) + self._unknown(term[1])

    def _equations(self) -> Iterator[Combination]:
        system = self.system
        forms = [(self._unknown(name), fact.form) for name, fact in system.facts.items()]
        forms += [(self._term(term) + self.speed, change) for term, change in system.motions.items()]
        forms += [(self._unknown("measure"), system.measure), (self._unknown("given"), system.given or Form())]
        for name, known in system.powers.items():
            if not isinstance(known.exponent, fmpq):
                raise Unsupported("an exponent cannot range: give it a value, or use sweep")
            forms += [(self._unknown(name) * known.exponent, known.upper), (self._unknown(name), known.base)]
        for whole, form in forms:
            for term, x in form.items():
                yield (self._term(term) - whole).add(dict(enumerate(_degrees(x))))

    def _factor(self, dimension: Combination) -> Scalar:
        exponents, factor = self.solved.reduce(dimension), ONE
        for key, symbol in enumerate(self.symbols):
            factor *= power(symbol, exponents.get(key, ZERO))
        return factor

    def argument(self, unit: Theorem) -> tuple[Proof, Claim]:
        """From the theorem with all parameters 1. Time keeps its unit, unless nothing depends on it."""
        proof, claim, system = unit.proof, unit.claim, self.system
        multipliers = [*proof.lower_bound.values(), *proof.decrease.values(), *proof.powers.values()]
        steady = not system.varying and all(map(is_constant, (*proof.lyapunov.values(), *multipliers, claim.offset)))
        power, root = (claim.power, claim.root) if isinstance(claim, PowerClaim) else (ONE, ONE)
        if not steady or power != 1:
            self.solved.impose(self.speed)
        size = self._unknown("given") if system.given else self._unknown("measure") * root
        powers = [system.powers[name].exponent for name in proof.powers]
        base = self._unknown(next(iter(proof.powers))) if powers else Combination()
        size = size if power == 1 else base
        change = size + self.speed

        def scaled(values: Mapping[str, Scalar], whole: Combination) -> dict[str, Scalar]:
            exponents = {name: system.powers[name].exponent if name in system.powers else ONE for name in values}
            return {name: x * self._factor(whole - self._unknown(name) * exponents[name]) for name, x in values.items()}

        speed = self._factor(self.speed)
        if isinstance(claim, PowerClaim):
            claim = replace(claim, progress=claim.progress * self._factor(size * (1 - power)))
        return Proof(
            Form({term: x * self._factor(size - self._term(term)) for term, x in proof.lyapunov.items()}),
            weight=proof.weight * self._factor(size / root - self._unknown("measure")),
            contraction=proof.contraction * speed,
            noise=proof.noise and proof.noise * self._factor(change),
            lower_bound=scaled(proof.lower_bound, size),
            decrease=scaled(proof.decrease, change),
            powers=scaled(proof.powers, change),
            slope=proof.slope and proof.slope * self._factor(base * (powers[0] - 1)),
            intercept=proof.intercept and proof.intercept * self._factor(base * powers[0]),
        ), replace(
            claim,
            rate=claim.rate * speed,
            offset=claim.offset and claim.offset * self._factor(size),
            logarithm=claim.logarithm and claim.logarithm * self._factor(size),
        )
