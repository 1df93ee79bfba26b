"""Signs by ball arithmetic, in which each number is an interval that is proved to hold the true value.

A comparison of balls is True only if it holds for all their points, so `not x < 0` proves nothing.
"""

from collections.abc import Callable
from typing import TypeVar

from flint import arb, fmpq

from lyapcert.exact.budget import Unsupported
from lyapcert.exact.scalars import precision

T = TypeVar("T")

MAX_PRECISION = 1 << 20  # bits; one product then takes milliseconds, and only contrived numbers are closer


def refine(attempt: Callable[[], T | None]) -> T:
    """The first answer other than None, as the precision doubles from 128 bits."""
    bits = 128
    while bits <= MAX_PRECISION:
        with precision(bits):
            answer = attempt()
        if answer is not None:
            return answer
        bits *= 2
    raise Unsupported(f"two numbers are too close to tell apart with {MAX_PRECISION} bits")


def certain_sign(ball: arb) -> int | None:
    """The sign of every point of the ball, or None if it holds zero."""
    return 1 if ball > 0 else -1 if ball < 0 else None


def midpoint(ball: arb) -> fmpq:
    """The centre of a finite ball, exactly."""
    mantissa, exponent = ball.mid().man_exp()
    return mantissa * fmpq(2) ** exponent


def horner(coefficients: list[fmpq], point: arb) -> arb:
    """A ball around c0 + c1 x + c2 x^2 + ..., for every x in `point`."""
    total = arb(0)
    for coefficient in reversed(coefficients):
        total = total * point + coefficient
    return total


def log_midpoint(low: fmpq, high: fmpq) -> fmpq:
    """A point between two positive numbers, in the middle of the logarithmic scale if they are far apart."""
    octaves = (high / low).floor().bit_length() - 1
    return low * 2 ** (octaves // 2) if octaves >= 2 else (low + high) / 2
