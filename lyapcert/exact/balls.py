"""Ball arithmetic at a chosen precision. A comparison of balls is True only if it holds for all their points."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import TypeVar

from flint import arb, ctx, fmpq

from lyapcert.exact.budget import MAX_PRECISION, Unsupported

T = TypeVar("T")

# flint has one precision for the whole process. Whoever sets it or relies on it holds this lock.
PRECISION_LOCK = RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    with PRECISION_LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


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


def horner(coefficients: list, point: arb) -> arb:
    total = arb(0)
    for coefficient in reversed(coefficients):
        total = total * point + coefficient
    return total
