"""Ball arithmetic at a chosen precision. A comparison of balls is True only if it holds for all their points."""

from collections.abc import Callable
from typing import TypeVar

from flint import arb, fmpq, fmpq_poly

from lyapcert.exact.budget import Unsupported
from lyapcert.exact.scalars import precision

T = TypeVar("T")

MAX_PRECISION = 1 << 20  # bits; two numbers that are closer than this were made to be


def refine(attempt: Callable[[], T | None]) -> T:
    """The first answer other than None, at rising precision."""
    bits = 128
    while bits <= MAX_PRECISION:
        with precision(bits):
            answer = attempt()
        if answer is not None:
            return answer
        bits *= 2
    raise Unsupported(f"two numbers are too close to tell apart with {MAX_PRECISION} bits")


def certain_sign(ball: arb) -> int | None:
    return 1 if ball > 0 else -1 if ball < 0 else None


def midpoint(ball: arb) -> fmpq:
    mantissa, exponent = ball.mid().man_exp()
    return mantissa * fmpq(2) ** exponent


def horner(coefficients: list[fmpq], point: arb) -> arb:
    total = arb(0)
    for coefficient in reversed(coefficients):
        total = total * point + coefficient
    return total


def log_midpoint(low: fmpq, high: fmpq) -> fmpq:
    """A point between two positive numbers, in the middle of the logarithmic scale if they are far apart."""
    octaves = (high / low).floor().bit_length() - 1
    return low * 2 ** (octaves // 2) if octaves >= 2 else (low + high) / 2


def height(polynomial: fmpq_poly) -> int:
    """The bits of the longest integer among the coefficients over their common denominator."""
    return max(polynomial.numer().height_bits(), polynomial.denom().bit_length())
