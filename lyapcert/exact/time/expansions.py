"""Exact expansions of sums of radicals: at infinity, and to the right of a rational point.

Each factor (t + c)^φ is expanded by the binomial series. The first term that does not cancel gives a function's growth
and sign at infinity, or its limit at a point.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import prod

from flint import arb, fmpq, fmpq_poly

from lyapcert.exact.balls import certain_sign
from lyapcert.exact.budget import Unsupported, limit_bits
from lyapcert.exact.kinds import Constant
from lyapcert.exact.powers import constant_power
from lyapcert.exact.scalars import enclose, precision
from lyapcert.exact.time.polynomials import MAX_DEGREE, ONE, Poly, limit_degree, moved
from lyapcert.exact.time.radicals import Radical, Sum, powers

Series = dict[fmpq, Constant]  # exponent -> nonzero coefficient
Unevaluated = list[tuple[Constant, Radical]]  # a sum of constants times the nonzero factors of radicals at a point
_MAX_PRODUCTS = 100_000  # in one long division; an exponent as fine as 0.6667 puts thousands of terms in each unit


def binomial(slope: fmpq, exponent: fmpq, length: int) -> fmpq_poly:
    """The first terms of (1 + slope * s)^exponent."""
    limit_bits(length * (slope.height_bits() + exponent.height_bits()))
    coefficients = [fmpq(1)]
    for i in range(1, length if slope else 1):
        coefficients.append(coefficients[-1] * slope * (exponent - i + 1) / i)
    return fmpq_poly(coefficients)


@lru_cache(maxsize=4096)
def growth(radical: Radical) -> fmpq:
    """The exponent e for which the radical is like t^e at infinity."""
    return sum((exponent for _, exponent in powers(radical)), fmpq(0))


def _radical_at_infinity(radical: Radical, shift: fmpq, length: int) -> fmpq_poly:
    """The first terms of the radical in falling powers of t + shift, scaled to a polynomial of degree length - 1."""
    product = ONE
    for base, exponent in powers(radical):
        product = product.mul_low(binomial(base - shift, exponent, length), length)
    return fmpq_poly(product.coeffs()[::-1]).left_shift(length - product.length())


def at_infinity(terms: Sum, denominator: Poly, shift: fmpq, lowest: fmpq) -> Series:
    """terms/denominator in powers of t + shift, down to the exponent `lowest`."""
    total: Series = {}
    denominator = moved(denominator, -shift)
    for radical, p in terms.items():
        excess = p.degree() - denominator.degree()
        top = growth(radical) + excess
        length = int((top - lowest).floor()) + 1
        if length <= 0:
            continue
        limit_degree(length // 2)
        padded = _radical_at_infinity(radical, shift, length).left_shift(max(0, -excess))
        quotient = moved(p, -shift) * padded // denominator
        part = {top - i: c for i, c in enumerate(quotient.coeffs()[: -length - 1 : -1]) if c}
        total = _added(total, part) if total else part
    return total


def _added(total: Series, part: Series) -> Series:
    """Adds `part` to `total` in place."""
    for exponent, coefficient in part.items():
        if value := total.pop(exponent, 0) + coefficient:
            total[exponent] = value
    return total


def _depths() -> Iterator[int]:
    """How many terms to expand: twice as many each time, until one does not cancel."""
    depth = 1
    while depth <= MAX_DEGREE // 4:
        yield depth
        depth *= 2
    raise Unsupported("the terms of a function cancel to too high an order")


def leading_term(terms: Sum) -> tuple[fmpq, Constant]:
    """The exponent and the coefficient of a nonzero sum at infinity."""
    tops = [(growth(radical) + p.degree(), p.leading_coefficient()) for radical, p in terms.items()]
    top = max(exponent for exponent, _ in tops)
    if coefficient := sum(c for exponent, c in tops if exponent == top):
        return top, coefficient
    series = next(found for depth in _depths() if (found := at_infinity(terms, ONE, fmpq(0), top - depth)))
    return max(series), series[max(series)]


def quotient_at_infinity(above: Sum, below: Sum, shift: fmpq, lowest: fmpq) -> Series:
    """above/below in powers of t + shift, down to the exponent `lowest`, by long division of their expansions."""
    top, scale = leading_term(below)
    floor = lowest + top
    rest = at_infinity(above, ONE, shift, floor)
    if not rest:
        return {}
    divisor = at_infinity(below, ONE, shift, floor - max(rest) + top)
    quotient: Series = {}
    while rest:
        if len(quotient) * len(divisor) > _MAX_PRODUCTS or len(quotient) > 2 * MAX_DEGREE:
            raise Unsupported("the expansion of a function at infinity has too many terms")
        highest = max(rest)
        exponent, coefficient = highest - top, rest[highest] / scale
        quotient[exponent] = coefficient
        _added(rest, {exponent + e: -coefficient * c for e, c in divisor.items() if exponent + e >= floor})
    return quotient


def evaluated(parts: Unevaluated, t: fmpq) -> Constant:
    """The exact value at time t of a coefficient that `first_term` returned."""
    total: Constant = fmpq(0)
    for value, radical in parts:
        for shift, exponent in powers(radical):
            if t + shift:
                value = value * constant_power(t + shift, exponent)
        total += value
    return total


def _after(terms: Sum, t: fmpq, length: int) -> dict[fmpq, Unevaluated]:
    """The expansion in powers of s at the time t + s, complete for exponents below `length`."""
    series: dict[fmpq, Unevaluated] = {}
    for radical, p in terms.items():
        offset, product = fmpq(0), ONE
        for shift, exponent in powers(radical):
            if t + shift:
                product = product.mul_low(binomial(1 / (t + shift), exponent, length), length)
            else:
                offset = exponent
        for i, coefficient in enumerate((moved(p, t) * product).coeffs()[:length]):
            if coefficient:
                series.setdefault(offset + i, []).append((coefficient, radical))
    return series


def first_term(terms: Sum, t: fmpq) -> tuple[fmpq, Unevaluated]:
    """The exponent and the coefficient of a nonzero sum just after t, where no base is negative.

    The coefficient is left unevaluated: 2^0.6667 is costly, and often only the exponent is needed.
    """
    degree = max(p.degree() for p in terms.values())
    for depth in _depths():
        series = _after(terms, t, depth if depth < 8 else depth + degree)
        for exponent in sorted(series):
            if not _cancels(series[exponent], t):
                return exponent, series[exponent]
    raise AssertionError


def _cancels(parts: Unevaluated, t: fmpq) -> bool:
    """Whether the coefficient is zero. A ball rules that out in most cases, with no exact roots."""
    total = arb(0)
    with precision(128):
        for value, radical in parts:
            total += enclose(value) * prod((arb(t + c) ** arb(e) for c, e in powers(radical) if t + c), start=arb(1))
    return not (certain_sign(total) or evaluated(parts, t))
