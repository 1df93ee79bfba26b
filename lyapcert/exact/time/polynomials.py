"""Polynomials in t with constant coefficients: flint's fmpq_poly if all are rational, else an AlgebraicPoly."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from flint import fmpq, fmpq_poly

from lyapcert.exact.budget import Unsupported, height, limit_bits, spend
from lyapcert.exact.kinds import Constant, Irrational

Poly = Any
"""An fmpq_poly or an AlgebraicPoly. flint's stubs do not allow for arithmetic between the two."""
ONE = fmpq_poly([1])
MAX_DEGREE = 512  # t^(10^9) is a short text, and a shift or a gcd costs the square of the degree


def limit_degree(degree: int) -> None:
    """Refuse a polynomial of this degree, before it is computed."""
    if degree > MAX_DEGREE:
        raise Unsupported(f"a power of the time is too large: the limit is degree {MAX_DEGREE}")


def polynomial(coefficients: Sequence[Any]) -> Poly:
    """The polynomial with these numbers for coefficients, lowest power first."""
    for coefficient in coefficients:
        if isinstance(coefficient, Irrational):
            return AlgebraicPoly(list(coefficients))
    return fmpq_poly(coefficients)


class AlgebraicPoly:
    """A polynomial with an irrational coefficient, and the part of fmpq_poly's interface that is needed."""

    __slots__ = ("_coefficients",)

    def __init__(self, coefficients: list[Constant]) -> None:
        degree = max(i for i, coefficient in enumerate(coefficients) if coefficient)
        limit_degree(4 * degree)  # this class is far slower than flint's
        self._coefficients = coefficients[: degree + 1]

    def coeffs(self) -> list[Constant]:
        """The coefficients, lowest power first."""
        return list(self._coefficients)

    def degree(self) -> int:
        """The highest power of t."""
        return len(self._coefficients) - 1

    def leading_coefficient(self) -> Constant:
        """The coefficient of the highest power."""
        return self._coefficients[-1]

    def derivative(self) -> Poly:
        """The derivative in t."""
        return polynomial([i * coefficient for i, coefficient in enumerate(self._coefficients)][1:])

    def __call__(self, point: fmpq) -> Constant:
        total: Constant = fmpq(0)
        for coefficient in reversed(self._coefficients):
            total = total * point + coefficient
        return total

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AlgebraicPoly) and self._coefficients == other._coefficients

    def __neg__(self) -> Poly:
        return AlgebraicPoly([-coefficient for coefficient in self._coefficients])

    def __add__(self, other: Poly) -> Poly:
        return polynomial([a + b for a, b in zip_longest(self._coefficients, other.coeffs(), fillvalue=0)])

    def __mul__(self, other: Poly) -> Poly:
        product: list[Constant] = [fmpq(0)] * (self.degree() + other.degree() + 1)
        for j, b in enumerate(other.coeffs()):
            if b:
                for i, a in enumerate(self._coefficients):
                    product[i + j] = a * b + product[i + j]
        return polynomial(product)

    __radd__, __rmul__ = __add__, __mul__

    def __floordiv__(self, other: Poly) -> Poly:
        return _divide(self, other)[0]

    def __rfloordiv__(self, other: Poly) -> Poly:
        return _divide(other, self)[0]


def _divide(dividend: Poly, divisor: Poly) -> tuple[Poly, Poly]:
    """The quotient and the remainder of long division."""
    rest, (*lower, top) = dividend.coeffs(), divisor.coeffs()
    spend(4 * len(rest) * (1 + len(lower)) * (1 + (poly_bits(divisor) / 100) ** 1.5))
    inverse, quotient = 1 / top, []
    while len(rest) > len(lower):
        quotient.append(rest.pop() * inverse)
        for i, coefficient in enumerate(lower, len(rest) - len(lower)):
            if coefficient:
                rest[i] -= quotient[-1] * coefficient
    return polynomial(quotient[::-1]), polynomial(rest)


def scaled(p: Poly, factor: Constant) -> Poly:
    """p times a number."""
    return p * polynomial([factor])


def monic(p: Poly) -> Poly:
    """A nonzero p divided by its leading coefficient."""
    return scaled(p, 1 / p.leading_coefficient())


def poly_bits(p: Poly) -> int:
    """The size of the longest integer in p."""
    return height(p) if isinstance(p, fmpq_poly) else max(c.height_bits() for c in p.coeffs())


def gcd(first: Poly, second: Poly) -> Poly:
    """The monic greatest common divisor, by Euclid's algorithm. At least one argument is nonzero."""
    while not (isinstance(first, fmpq_poly) and isinstance(second, fmpq_poly)):
        if not second:
            return monic(first)
        if second.degree() == 0:
            return ONE
        limit_bits(second.degree() * poly_bits(second) // 4)
        first, second = second, _divide(first, monic(second))[1]
    return first.gcd(second)


def content(polynomials: Iterable[Poly], common: Poly = fmpq_poly()) -> Poly:  # noqa: B008
    """The monic gcd of `common` and the polynomials."""
    for p in polynomials:
        common = gcd(p, common)
        if common.degree() == 0:
            break
    return common


def square_factor(p: Poly) -> Poly:
    """The largest monic polynomial whose square divides p."""
    result, repeated = ONE, gcd(p, p.derivative())
    while repeated.degree() > 0:
        rest = gcd(repeated, repeated.derivative())
        result *= repeated // rest
        repeated = gcd(rest, rest.derivative())
    return result


def rational_factor(p: Poly) -> fmpq_poly:
    """The largest rational polynomial that divides p: the gcd of p's coordinates in a basis of its field."""
    if isinstance(p, fmpq_poly):
        return p
    from lyapcert.exact.algebraic.numbers import common_field  # loaded already, as p has such a coefficient

    field, elements = common_field(p.coeffs())
    return content(fmpq_poly([element[i] for element in elements]) for i in range(field.degree))


def linear(shift: fmpq) -> fmpq_poly:
    """t + shift."""
    return fmpq_poly([shift, 1])


def moved(p: Poly, offset: fmpq) -> Poly:
    """p(t + offset)."""
    if not offset:
        return p
    limit_bits(p.degree() * offset.height_bits())
    if isinstance(p, fmpq_poly):
        return p(linear(offset))
    coefficients = p.coeffs()
    for first in range(p.degree()):
        for i in reversed(range(first, p.degree())):
            coefficients[i] += coefficients[i + 1] * offset
    return AlgebraicPoly(coefficients)


def divide_out(p: Poly, shift: fmpq) -> tuple[Poly, int]:
    """(q, n) with p = q * (t + shift)^n and n as large as possible, for nonzero p."""
    multiplicity = 0
    while not p(-shift):
        p, multiplicity = p // linear(shift), multiplicity + 1
    return p, multiplicity
