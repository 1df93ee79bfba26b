"""Formulas whose signs are read at one sample point.

Elimination, presolve and the model all branch on signs, and a formula need not have one sign all over a range. Taking
the sign at a sample point lets the exact code of the search run on formulas unchanged. Its result is valid near that
point, and the checker later finds out how far.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from flint import fmpq, fmpq_mpoly

from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, Combination, Subspace
from lyapcert.exact.parametric import cells
from lyapcert.exact.parametric.domains import Constraint, Domain
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.parametric.variables import CLOCK, POWER
from lyapcert.exact.scalars import Scalar, sign, to_float
from lyapcert.sdp.lmi import Lmi
from lyapcert.sdp.rounding import holds
from lyapcert.search.linearised import Quadratic

Values = Mapping[str, Scalar]
"""A number for each parameter that ranges."""

_RATE, _AUXILIARY = "(rate)", "(auxiliary)"
"""Names that no parameter can have."""
_LATE_TIME, _GENERIC = fmpq(10**9 + 7), fmpq(10**4 + 7)
"""Where time and a ranging power of it are evaluated. Large primes are unlikely to be roots of anything typed."""


def parameter_indices(domain: Domain) -> dict[str, int]:
    """The place of each parameter among the variables of the domain's polynomials."""
    return {name: index for index, name in enumerate(domain.names, CLOCK + 1)}


def coordinates_of(domain: Domain, witness: cells.Point | None) -> list[Scalar]:
    """The variables of the parameters at a witness of the domain. Those that it leaves free are 1."""
    return [(witness or {}).get(index, ONE) for index in parameter_indices(domain).values()]


def values_at(domain: Domain, coordinates: Sequence[Scalar]) -> Values:
    """The parameters at these coordinates. For one that stands under a root, the coordinate is that root."""
    pairs = zip(domain.names, coordinates, strict=True)
    return {name: abs(x) ** domain.rooted[name] if name in domain.rooted else x for name, x in pairs}


class SamplePoint:
    """A point at which the formulas of a domain are evaluated. Raises ArithmeticError where one has no value."""

    def __init__(self, domain: Domain, values: Values) -> None:
        self.domain, self.values = domain, values
        self.coordinates: cells.Point = {CLOCK: _LATE_TIME, POWER: _GENERIC}
        for name, index in parameter_indices(domain).items():
            if name in values:
                self.coordinates[index] = power(values[name], fmpq(1, domain.rooted.get(name, 1)))

    def __call__(self, x: Scalar) -> Scalar:
        """The number that a formula is here."""
        return self.polynomial(x.above) / self.polynomial(x.below) if isinstance(x, Formula) else x

    def polynomial(self, p: fmpq_mpoly) -> Scalar:
        """The value of a polynomial in the domain's variables. Square roots are evaluated when first met."""
        for index, square in enumerate(self.domain.roots):
            if index not in self.coordinates and p.degrees()[index] > 0:
                self.coordinates[index] = power(cells.value(square, self.coordinates), fmpq(1, 2))
        return cells.value(p, self.coordinates)

    def combination(self, combination: Combination) -> Combination:
        """The combination with its coefficients evaluated."""
        return Combination().add({key: self(x) for key, x in combination.items()})

    def lmi(self, lmi: Lmi) -> Lmi:
        """The LMI with its coefficients evaluated."""
        entries = {position: self.combination(entry) for position, entry in lmi.entries.items()}
        return Lmi(entries, [*map(self.combination, lmi.equalities)])

    def is_solved(self, lmi: Lmi, values: Combination) -> bool:
        """Whether these formulas make the LMI's matrix semidefinite here. This is exact, unlike a solver's opinion."""
        try:
            return holds(self.lmi(lmi), self.combination(values))
        except ZeroDivisionError:
            return False

    def satisfies(self, constraints: Sequence[Constraint]) -> bool:
        """Whether all the constraints make sense and hold here."""
        try:
            return all(sign(self(x)) in signs for x, signs in constraints)
        except ArithmeticError:
            return False


class LocalDomain(Domain):
    """A domain that answers every question about a sign by looking at `point`. It proves nothing.

    Besides the parameters it has two variables: `rate`, which stands at the given number, and `auxiliary`, for
    making an unknown of an LMI part of a formula.
    """

    def __init__(self, domain: Domain, values: Values, rate: fmpq = ONE) -> None:
        super().__init__([*domain.names, _RATE, _AUXILIARY], domain.rooted)
        self.expected_order = domain.expected_order
        self.rate, self.auxiliary = self.symbols.pop(_RATE), self.symbols.pop(_AUXILIARY)
        indices = parameter_indices(self)
        self.rate_index, self.auxiliary_index = indices[_RATE], indices[_AUXILIARY]
        self.point = SamplePoint(self, {**values, _RATE: rate, _AUXILIARY: _LATE_TIME})
        self.compared: list[Scalar] = []
        """The formulas whose sign was asked. Where one of them vanishes, the computation takes another branch."""

    def note_modes(self, quadratic: Quadratic) -> None:
        """Put the factors of the characteristic polynomial on this quadratic, in `rate`, among the `divisors`.

        They are the pivots of Gaussian elimination on A(G) + rate * G = 0, and a domain notes what it divides by.
        """
        Subspace(quadratic.equations(self.rate))

    def proves(self, x: Scalar, signs: cells.Signs, *when: Constraint) -> bool:
        """Whether x has one of these signs at the point."""
        self.compared.append(x)
        return sign(self.point(x)) in signs

    def sign(self, x: Scalar) -> int:
        """The sign at the point. A formula that vanishes there by chance counts as positive."""
        self.compared.append(x)
        return sign(self.point(x)) or int(bool(x))

    def to_float(self, x: Formula) -> float:
        """The value at the point."""
        return to_float(self.point(x))

    def leaning(self, p: fmpq_mpoly) -> int:
        """The sign at the point, which decides how p is printed."""
        return sign(self.point.polynomial(p)) or 1

    def greatest_term(self, p: fmpq_mpoly) -> Scalar:
        """The term of a nonzero polynomial that is greatest in size at the point."""
        terms = (self.quotient(self.ring.term(factor, powers)) for powers, factor in p.terms())
        return max(terms, key=lambda term: abs(self.point(term)))

    def root(self, p: fmpq_mpoly, index: int) -> Scalar | None:
        """Solve p = 0 for one variable, taking the root nearest to the point. None past degree 2."""
        parts = cells.coefficients(p, index)
        if max(parts) not in (1, 2):
            return None
        c, b, a = (self.quotient(parts[exponent]) if exponent in parts else fmpq(0) for exponent in range(3))
        if not a:
            return -c / b
        spread = power(b * b - 4 * a * c, fmpq(1, 2))
        roots = (spread - b) / (2 * a), -(spread + b) / (2 * a)
        return min(roots, key=lambda x: abs(self.point(x) - self.point.coordinates[index]))
