"""Sums of polynomials times radicals, where a radical is a product of powers (t + c)^φ with 0 < φ < 1.

Distinct radicals are linearly independent over the rational functions, since they gain different factors around the
points -c. So a sum is zero only if it has no terms, and equal sums are equal dictionaries.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import lcm

from flint import arb, fmpq, fmpq_poly

from lyapcert.exact.budget import Unsupported, limit_bits, spend
from lyapcert.exact.kinds import Constant
from lyapcert.exact.scalars import enclose
from lyapcert.exact.time.polynomials import (
    MAX_DEGREE,
    ONE,
    Poly,
    content,
    gcd,
    limit_degree,
    linear,
    moved,
    polynomial,
    square_factor,
)

# Numerator and denominator of c, then of φ, for each factor: Python's integers hash much faster than fmpq.
Radical = tuple[tuple[int, int, int, int], ...]
Sum = dict[Radical, Poly]  # no polynomial is zero
MAX_TERMS = 400  # distinct radicals in one sum; a product of n sums with two terms can have 2^n


@lru_cache(maxsize=4096)
def powers(radical: Radical) -> tuple[tuple[fmpq, fmpq], ...]:
    """The pair (c, φ) of each factor (t + c)^φ."""
    return tuple((fmpq(a, b), fmpq(p, q)) for a, b, p, q in radical)


def monomial(factors: Iterable[tuple[fmpq, fmpq]]) -> tuple[Radical, fmpq_poly, fmpq_poly]:
    """A product of powers (t + c)^e with distinct c, as a radical times one polynomial over another."""
    radical, above, below = [], ONE, ONE
    for shift, exponent in factors:
        whole = int(exponent.floor())
        limit_degree(abs(whole) + (above if whole > 0 else below).degree())
        if whole > 0:
            above = above * linear(shift) ** whole
        elif whole < 0:
            below = below * linear(shift) ** -whole
        if fraction := exponent - whole:
            radical.append((int(shift.p), int(shift.q), int(fraction.p), int(fraction.q)))
    return tuple(sorted(radical)), above, below


@lru_cache(maxsize=4096)
def _product(first: Radical, second: Radical) -> tuple[Radical, fmpq_poly]:
    """The product of two radicals, as a radical times the polynomial that whole powers carry over."""
    exponents = dict(powers(first))
    for shift, exponent in powers(second):
        exponents[shift] = exponents.get(shift, 0) + exponent
    return monomial(exponents.items())[:2]


@lru_cache(maxsize=4096)
def reciprocal(radical: Radical) -> tuple[Radical, fmpq_poly]:
    """1/radical, as a radical over a polynomial."""
    return monomial((shift, -exponent) for shift, exponent in powers(radical))[::2]


def _accumulate(total: Sum, radical: Radical, p: Poly) -> None:
    if radical in total:
        p = total.pop(radical) + p
    if p:
        total[radical] = p


def add(first: Sum, second: Sum) -> Sum:
    """first + second."""
    total = dict(first)
    for radical, p in second.items():
        _accumulate(total, radical, p)
    return total


def negate(terms: Sum) -> Sum:
    """-terms."""
    return {radical: -p for radical, p in terms.items()}


def times(terms: Sum, factor: Poly) -> Sum:
    """The product with a nonzero polynomial."""
    return {radical: p * factor for radical, p in terms.items()}


def over(terms: Sum, factor: Poly) -> Sum:
    """The quotient by a polynomial that divides every term."""
    return {radical: p // factor for radical, p in terms.items()}


def limit_terms(number: int) -> None:
    """Refuse a sum with this many different radicals."""
    if number > MAX_TERMS:
        raise Unsupported(f"a function has too many different fractional powers: the limit is {MAX_TERMS}")


def multiply(first: Sum, second: Sum) -> Sum:
    """first * second."""
    limit_terms(len(first) * len(second) // 32)
    spend(len(first) * sum(4 + q.degree() for q in second.values()))
    total: Sum = {}
    for left, p in first.items():
        for right, q in second.items():
            if left and right:
                radical, carried = _product(left, right)
                _accumulate(total, radical, p * q * carried)
            else:
                _accumulate(total, left or right, p * q)
        limit_terms(len(total))
    return total


def bases(*sums: Sum) -> set[fmpq]:
    """The c of every t + c under a fractional power."""
    return {shift for terms in sums for radical in terms for shift, _ in powers(radical)}


def differentiate(terms: Sum) -> tuple[Sum, fmpq_poly]:
    """The derivative, as a sum over a polynomial. For a radical R, (p R)' = (p' + p * sum of φ/(t + c)) R."""
    below = ONE
    for shift in bases(terms):
        below = below * linear(shift)
    total: Sum = {}
    for radical, p in terms.items():
        logarithmic = sum((exponent * (below // linear(shift)) for shift, exponent in powers(radical)), fmpq_poly())
        _accumulate(total, radical, p.derivative() * below + p * logarithmic)
    return total, below


def translate(terms: Sum, steps: fmpq) -> Sum:
    """The sum with t + steps in the place of t."""
    return {monomial((c + steps, e) for c, e in powers(radical))[0]: moved(p, steps) for radical, p in terms.items()}


def evaluate(terms: Sum, t: fmpq) -> arb:
    """A ball around the value at time t, at the current precision. It is not finite where a base is negative."""
    total = arb(0)
    for radical, p in terms.items():
        limit_bits(p.degree() * t.height_bits())
        term = enclose(p(t))
        for shift, exponent in powers(radical):
            term *= arb(t + shift) ** arb(exponent) if t + shift else 0
        total += term
    return total


class _Substitution:
    """u = (t + shift)^(1/order), which turns the sums with this one base into polynomials."""

    def __init__(self, shift: fmpq, order: int) -> None:
        self.shift, self.order = shift, order

    @classmethod
    def suiting(cls, *sums: Sum) -> _Substitution | None:
        """None if there is not exactly one base, or if the polynomials would be long."""
        shifts = bases(*sums)
        order = lcm(*(factor[3] for terms in sums for radical in terms for factor in radical))
        polynomials = [p for terms in sums for p in terms.values()]
        longest = 4 * MAX_DEGREE if all(isinstance(p, fmpq_poly) for p in polynomials) else MAX_DEGREE // 8
        if len(shifts) != 1 or order * (1 + max(p.degree() for p in polynomials)) > longest:
            return None
        return cls(shifts.pop(), order)

    def forward(self, terms: Sum) -> Poly:
        """The sum as a polynomial in u."""
        coefficients: list[Constant] = [fmpq(0)] * (self.order * (1 + max(p.degree() for p in terms.values())))
        for radical, p in terms.items():
            offset = int((powers(radical)[0][1] * self.order).p) if radical else 0
            for i, coefficient in enumerate(moved(p, -self.shift).coeffs()):
                coefficients[offset + i * self.order] = coefficient
        return polynomial(coefficients)

    def back(self, p: Poly) -> Sum:
        """A polynomial in u as a sum."""
        coefficients = p.coeffs()
        parts = ((offset, coefficients[offset :: self.order]) for offset in range(self.order))
        return {
            monomial([(self.shift, fmpq(offset, self.order))])[0]: moved(polynomial(part), self.shift)
            for offset, part in parts
            if any(part)
        }


def cancel(above: Sum, below: Sum) -> tuple[Sum, Sum]:
    """The same quotient of nonzero sums with common factors removed. A quotient of one term is always found."""
    if substitution := _Substitution.suiting(above, below):
        top, bottom = substitution.forward(above), substitution.forward(below)
        common = gcd(top, bottom)
        return substitution.back(top // common), substitution.back(bottom // common)
    if len(above) == len(below):
        anchor = dict([next(iter(below.items()))])
        target = multiply(above, anchor)
        for radical, p in above.items():
            if multiply(below, {radical: p}) == target:
                return {radical: p}, anchor
    return above, below


def without_squares(terms: Sum) -> Sum:
    """A nonzero sum divided by the square of another one. That keeps its sign, and removes double zeros."""
    if substitution := _Substitution.suiting(terms):
        p = substitution.forward(terms)
        root = square_factor(p)
        return substitution.back(p // (root * root))
    root = square_factor(content(terms.values()))
    return over(terms, root * root)
