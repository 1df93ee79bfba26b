"""Exact numbers and null vectors that floats suggest. A wrong guess costs time and nothing else."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

from flint import fmpq, fmpq_poly, fmpz_mat

from lyapcert.exact.algebraic.numbers import Algebraic, real_root
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.rounding import from_float, simplest_between
from lyapcert.exact.scalars import Scalar, Unsupported, to_float

_DECIMAL_BELOW = 1e-8
"""At a finer tolerance a fraction is no shorter than a decimal, and decimals share their denominators."""
_LEAST_DISTANCE = 1e-2
"""A match closer than this share of the tolerance is luck, and no further evidence."""
_ORDINARY = 1e2
"""A quadratic with small coefficients has no root beyond this, or below its inverse."""
_UNLIKELY, _POSSIBLE = 1e-3, 3e-2
"""The chances of a false match that are taken: where another guess follows, and where little else is left."""
_AS_MULTIPLE, _AS_SUM, _AS_FRACTION, _AS_SIMPLE_NUMBER = 3e-6, 1e-5, 1e-4, 1e-2
"""How close an entry of a null vector must be to each kind of guess. On a degenerate face it has few digits."""


def decimal(value: float, digits: int) -> fmpq:
    """Rounded to this many significant digits."""
    if not math.isfinite(value):
        raise Unsupported("the numbers of this problem are beyond the range of floating point")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return fmpq(int(mantissa.replace(".", ""))) * fmpq(10) ** (int(exponent) - digits + 1)


def decimal_above(value: float, digits: int) -> fmpq:
    """The least decimal of this many significant digits that is at least this nonnegative value."""
    nearest = decimal(value, digits)
    return nearest if nearest >= from_float(value) else nearest + fmpq(10) ** (Decimal(value).adjusted() + 1 - digits)


def complexity(value: fmpq) -> int:
    """The product of numerator and denominator, without powers of ten, which are a matter of units."""
    return math.prod(int(str(abs(part)).rstrip("0") or 1) for part in (value.p, value.q))


def simple(value: float, tolerance: float) -> fmpq:
    """A simple fraction, times a power of ten, within this relative distance."""
    if not value or not math.isfinite(value):
        return ZERO
    exponent = math.floor(math.log10(abs(value)))
    if tolerance < _DECIMAL_BELOW:
        return decimal(value, 1 - round(math.log10(tolerance)))
    ends = sorted(from_float(value * (1 + side * tolerance)) for side in (-1, 1))
    units = {ONE} if abs(exponent) <= 1 else {ONE, fmpq(10) ** exponent, fmpq(10) ** (exponent + 1)}
    return min((simplest_between(ends[0] / unit, ends[1] / unit) * unit for unit in sorted(units)), key=complexity)


def recognised(value: float, tolerance: float, units: Iterable[Scalar] = (), chance: float = 1e-2) -> Scalar | None:
    """A multiple of 1, or of one of the units, that is too simple to lie so close by more than this chance."""
    sizes = {abs(to_float(unit)): unit for unit in (*units, ONE) if unit}
    multiples = [(simple(value / to_float(unit), tolerance), unit) for unit in reversed(sizes.values())]
    factor, unit = min(multiples, key=lambda pair: complexity(pair[0]))
    distance = max(abs(to_float(factor) * to_float(unit) - value), _LEAST_DISTANCE * tolerance * abs(value))
    return factor * unit if complexity(factor) * distance <= chance * abs(value) else None


def _relation(values: Sequence[float], tolerance: float, chance: float) -> list[int] | None:
    """Whole numbers, too small for chance, with which these values add up to nearly zero, by LLL reduction."""
    largest = max(map(abs, values))
    rows = [[int(i == j) for j in range(len(values))] + [round(x / largest / tolerance)] for i, x in enumerate(values)]
    *factors, residual = map(int, fmpz_mat(rows).lll().tolist()[0])
    size = max(map(abs, factors))
    return factors if abs(residual) <= 2 * size and size ** len(values) * tolerance < chance else None


def quadratic_irrational(value: float, tolerance: float) -> Scalar | None:
    """A root of a simple quadratic this close, such as (5 - sqrt(5))/8."""
    is_ordinary = 1 / _ORDINARY < value < _ORDINARY
    if is_ordinary and (factors := _relation([1.0, value, value * value], tolerance, _UNLIKELY)) and factors[2]:
        constant, linear, square = factors
        return real_root(fmpq_poly(factors), value) if linear * linear > 4 * constant * square else None
    return None


def nearest_ratio(value: float, units: Iterable[Scalar]) -> Scalar:
    """The likeliest exact value of an entry of a null vector, which is known to five digits at best.

    It is a simple multiple of a unit, or a + b * unit for an irrational unit, or else a short fraction nearby.
    """
    if found := recognised(value, _AS_MULTIPLE, units, _UNLIKELY):
        return found
    for unit in units:
        factors = isinstance(unit, Algebraic) and _relation([value, 1.0, to_float(unit)], _AS_SUM, _POSSIBLE)
        if factors and factors[0]:
            return -(unit * factors[2] + factors[1]) / factors[0] or simple(value, _AS_FRACTION)
    return recognised(value, _AS_SIMPLE_NUMBER, (), _POSSIBLE) or simple(value, _AS_FRACTION)
