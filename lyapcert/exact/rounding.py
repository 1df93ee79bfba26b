"""Between exact numbers and floats, and simple rationals in an interval."""

import math
import sys

from flint import fmpq

from lyapcert.exact.algebraic.numbers import Algebraic, Constant
from lyapcert.exact.balls import midpoint


def from_float(x: float) -> fmpq:
    return fmpq(*x.as_integer_ratio())


def nearest_float(x: Constant) -> float:
    """Infinite beyond the range of floats."""
    if isinstance(x, Algebraic):
        return float(x)
    try:
        return int(x.numerator) / int(x.denominator)
    except OverflowError:
        return math.inf if x > 0 else -math.inf


def float_below(x: Constant) -> float:
    """The largest float that is at most x."""
    guess = min(math.nextafter(nearest_float(x), math.inf), sys.float_info.max)
    while guess > -math.inf and x < from_float(guess):
        guess = math.nextafter(guess, -math.inf)
    return guess + 0.0


def float_above(x: Constant) -> float:
    """The smallest float that is at least x."""
    return 0.0 - float_below(-x)


def _floor(x: Constant) -> fmpq:
    if not isinstance(x, Algebraic):
        return fmpq(x.floor())
    accuracy = 64 + midpoint(x.approximation(8)).floor().bit_length()
    nearest = fmpq(midpoint(x.approximation(accuracy)).round())
    return nearest if x > nearest else nearest - 1


def simplest_between(low: Constant, high: Constant) -> fmpq:
    """The rational with the smallest denominator in [low, high]; of several integers, the one nearest zero."""
    low, high = low + fmpq(0), high + fmpq(0)
    if low > high or (isinstance(low, Algebraic) and low == high):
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
