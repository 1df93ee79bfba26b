"""Formulas whose signs are read at one sample point, so that the exact linear algebra of the search runs on them."""

from __future__ import annotations

from collections.abc import Mapping

from flint import fmpq, fmpq_mpoly

from lyapcert.exact.elementary import power
from lyapcert.exact.linear import Combination, Subspace
from lyapcert.exact.parametric import cells
from lyapcert.exact.parametric.domains import Constraint, Domain
from lyapcert.exact.parametric.formulas import CLOCK, POWER, Formula
from lyapcert.exact.scalars import Scalar, sign, to_float
from lyapcert.model.forms import Form
from lyapcert.sdp.lmi import Lmi
from lyapcert.search.linearised import Quadratic

Values = Mapping[str, Scalar]
"""A number for each free parameter."""

_RATE, _SPARE = "(rate)", "(spare)"
_HALF, _LATE, _ARBITRARY = fmpq(1, 2), fmpq(10**9 + 7), fmpq(10**4 + 7)


class Site:
    """A point at which the formulas of a domain are evaluated. Raises ArithmeticError where one has no value."""

    def __init__(self, domain: Domain, values: Values) -> None:
        self.domain, self.values = domain, values
        self.point: cells.Point = {CLOCK: _LATE, POWER: _ARBITRARY}
        for index, name in enumerate(domain.names, CLOCK + 1):
            if name in values:
                self.point[index] = power(values[name], _HALF) if name in domain.rooted else values[name]

    def polynomial(self, p: fmpq_mpoly) -> Scalar:
        for index, square in enumerate(self.domain.roots):
            if index not in self.point and p.degrees()[index] > 0:
                self.point[index] = power(cells.value(square, self.point), _HALF)
        return cells.value(p, self.point)

    def __call__(self, x: Scalar) -> Scalar:
        return self.polynomial(x.above) / self.polynomial(x.below) if isinstance(x, Formula) else x

    def combination(self, combination: Combination) -> Combination:
        return Combination().add({key: self(x) for key, x in combination.items()})

    def lmi(self, lmi: Lmi) -> Lmi:
        entries = {position: self.combination(entry) for position, entry in lmi.entries.items()}
        return Lmi(entries, [*map(self.combination, lmi.equalities)])


class Guide(Domain):
    """It proves nothing. Its variables are the parameters, `rate`, which stands at the sample's rate, and `spare`."""

    def __init__(self, domain: Domain, values: Values, rate: fmpq) -> None:
        super().__init__([*domain.names, _RATE, _SPARE], domain.rooted)
        self.rate, self.spare = self.symbols.pop(_RATE), self.symbols.pop(_SPARE)
        self.rate_index, self.spare_index = CLOCK + len(self.names) - 1, CLOCK + len(self.names)
        self.site = Site(self, {**values, _RATE: rate, _SPARE: _LATE})
        self.compared: list[Scalar] = []
        """The formulas whose sign was asked."""

    def eliminate(self, quadratic: Quadratic) -> None:
        """Leaves the factors of its characteristic polynomial, in the rate, among the divisors."""
        pairs = zip(quadratic.terms, quadratic.generator, strict=True)
        Subspace(form + Form({term: self.rate}) for term, form in pairs)

    def proves(self, x: Scalar, signs: cells.Signs, *when: Constraint) -> bool:
        self.compared.append(x)
        return sign(self.site(x)) in signs

    def sign(self, x: Scalar) -> int:
        """A formula that vanishes here by chance counts as positive, as it is nearby."""
        self.compared.append(x)
        return sign(self.site(x)) or int(bool(x))

    def to_float(self, x: Formula) -> float:
        return to_float(self.site(x))

    def leaning(self, p: fmpq_mpoly) -> int:
        return sign(self.site.polynomial(p)) or 1
