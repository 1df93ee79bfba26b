"""Dimensional analysis: where a change of units makes every parameter 1, the proof for that problem serves for all.

Gradient descent with step 1/L on an L-smooth function is the same problem for every L, with f measured in other
units. Give each row, value and fact, and time, a dimension: a product of powers of the parameters. Every sum in the
model must be homogeneous, which is a linear system in the exponents. If it has a solution, each number of the proof
is multiplied by the dimension of its place.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from flint import fmpq

from lyapcert.checker.kernel import Theorem
from lyapcert.checker.proof import Proof
from lyapcert.checker.rules.power import PowerClaim
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO, Combination, Subspace
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.parametric.variables import CLOCK
from lyapcert.exact.scalars import Scalar, Unsupported, is_constant
from lyapcert.model.forms import ATOM, UNIT, Form, Term
from lyapcert.model.system import System
from lyapcert.search.lmi import Argument

Dimension = Combination
"""The logarithm of a unit. Its first keys stand for the parameters, and the others for units that are unknown."""

_NOT_ONLY_UNITS = "the parameters are more than a choice of units"


def _dimension_of(x: Scalar) -> Dimension:
    """The degree of each parameter in x, which must be a product of their powers and of something free of them."""
    if not isinstance(x, Formula):
        return Dimension()
    domain = x.domain
    above, below = ({powers[CLOCK + 1 :] for powers in p.monoms()} for p in (x.above, x.below))
    if x.has_power() or len(above) > 1 or len(below) > 1 or not all(square.is_constant() for square in domain.roots):
        raise Unsupported(_NOT_ONLY_UNITS)
    degrees = zip(domain.names, above.pop(), below.pop(), strict=True)
    return Dimension().add(dict(enumerate(fmpq(a - b, domain.rooted.get(name, 1)) for name, a, b in degrees)))


class Units:
    """The dimensions of a system in formulas. Raises Unsupported if none make it homogeneous."""

    def __init__(self, system: System) -> None:
        self.system, self.parameters = system, list(system.dynamics.symbols.values())
        self._keys: dict[Hashable, int] = {}
        self.per_time = Dimension() if system.clock.step else self._unit("1/time")
        """A count of steps has no dimension."""
        self.solved = Subspace(self._homogeneity())
        if any(key < len(self.parameters) for key in self.solved.pivots):
            raise Unsupported(_NOT_ONLY_UNITS)

    def argument(self, unit: Theorem) -> Argument:
        """The proof for all values, from the theorem with all parameters 1."""
        proof, claim, system = unit.proof, unit.claim, self.system
        functions = [*proof.lower_bound.values(), *proof.decrease.values(), *proof.powers.values()]
        functions += [*proof.lyapunov.values(), claim.offset]
        if system.varying or isinstance(claim, PowerClaim) or not all(map(is_constant, functions)):
            # Functions of time are copied as they are, so time must keep its unit.
            self.solved.impose(self.per_time)
        first_power = next(iter(proof.powers), None)
        base = Dimension() if first_power is None else self._unit(first_power)
        p = ONE if first_power is None else system.powers[first_power].exponent
        of_v = self._unit("given V" if system.given else "measure")
        root: Scalar = ONE
        if isinstance(claim, PowerClaim):
            of_v, root = base, claim.root
            claim = replace(claim, progress=self._scaled(claim.progress, of_v * (1 - claim.power)))
        of_change = of_v + self.per_time
        scaled_proof = Proof(
            Form({term: self._scaled(x, of_v - self._of_term(term)) for term, x in proof.lyapunov.items()}),
            weight=self._scaled(proof.weight, of_v / root - self._unit("measure")),
            contraction=self._scaled(proof.contraction, self.per_time),
            noise=self._scaled(proof.noise, of_change),
            lower_bound=self._multipliers(proof.lower_bound, of_v),
            decrease=self._multipliers(proof.decrease, of_change),
            powers=self._multipliers(proof.powers, of_change),
            slope=self._scaled(proof.slope, base * (p - 1)),
            intercept=self._scaled(proof.intercept, base * p),
        )
        return scaled_proof, replace(
            claim,
            rate=self._scaled(claim.rate, self.per_time),
            offset=self._scaled(claim.offset, of_v),
            logarithm=self._scaled(claim.logarithm, of_v),
        )

    def _unit(self, name: Hashable) -> Dimension:
        """The unknown unit of a row, a value, a fact, or the base of a power."""
        return Dimension({self._keys.setdefault(name, len(self.parameters) + len(self._keys)): ONE})

    def _of_term(self, term: Term) -> Dimension:
        if term[0] == ATOM:
            return Dimension() if term == UNIT else self._unit(term)
        return self._unit(term[0]) + self._unit(term[1])

    def _homogeneity(self) -> Iterator[Dimension]:
        """The equations which say that each summand of a form has the dimension of the whole."""
        system = self.system
        forms = [(self._unit(name), fact.form) for name, fact in system.facts.items()]
        forms += [(self._of_term(term) + self.per_time, change) for term, change in system.motions.items()]
        forms += [(self._unit("measure"), system.measure), (self._unit("given V"), system.given or Form())]
        for name, known in system.powers.items():
            forms += [(self._unit(name) * known.exponent, known.upper), (self._unit(name), known.base)]
        for whole, form in forms:
            for term, x in form.items():
                yield self._of_term(term) + _dimension_of(x) - whole

    def _scaled(self, x: Scalar, dimension: Dimension) -> Scalar:
        """x times the powers of the parameters that give it this dimension. Units that are still free are 1."""
        exponents = self.solved.reduce(dimension)
        for key, parameter in enumerate(self.parameters) if x else ():
            x *= power(parameter, exponents.get(key, ZERO))
        return x

    def _multipliers(self, values: Mapping[str, Scalar], whole: Dimension) -> dict[str, Scalar]:
        """Scaled so that each, times its fact or its power, has the dimension of the whole."""
        powers = self.system.powers
        return {
            name: self._scaled(x, whole - self._unit(name) * (powers[name].exponent if name in powers else ONE))
            for name, x in values.items()
        }
