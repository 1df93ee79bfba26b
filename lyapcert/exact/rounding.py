"""Between exact numbers and floats, and the simplest rational in an interval. Nothing here depends on time."""

import math
import sys

from flint import fmpq

from lyapcert.exact.balls import refine
from lyapcert.exact.kinds import Scalar
from lyapcert.exact.scalars import enclose, to_float


def from_float(x: float) -> fmpq:
    """The exact value of a finite float: 0.1 is not 1/10."""
    return fmpq(*x.as_integer_ratio())


def float_below(x: Scalar) -> float:
    """The largest float that is at most x."""
    guess = min(math.nextafter(to_float(x), math.inf), sys.float_info.max)
    while guess > -math.inf and x < from_float(guess):
        guess = math.nextafter(guess, -math.inf)
    return guess + 0.0


def float_above(x: Scalar) -> float:
    """The smallest float that is at least x."""
    return 0.0 - float_below(-x)


def _floor(x: Scalar) -> fmpq:
    """An irrational number is no integer, so a small enough ball around it holds none."""
    return fmpq(x.floor() if isinstance(x, fmpq) else refine(lambda: enclose(x).floor().unique_fmpz()))


def simplest_between(low: Scalar, high: Scalar) -> fmpq:
    """The rational with the smallest denominator in [low, high]; of several integers, the one nearest zero.

    Its continued fraction is the part that those of both ends share, and then the least integer that fits.
    """
    low, high = low + fmpq(0), high + fmpq(0)
    if low > high or (not isinstance(low, fmpq) and low == high):
        raise ValueError("the interval holds no rational")
    if low <= 0:
        return -simplest_between(-high, -low) if high < 0 else fmpq(0)
    wholes = []  # the continued fraction that both ends share
    while (whole := _floor(low)) != low and high < whole + 1:
        wholes.append(whole)
        low, high = 1 / (high - whole), 1 / (low - whole)
    result = whole if whole == low else whole + 1
    for whole in reversed(wholes):
        result = whole + 1 / result
    return result
