"""Limits on size and work. Certificates come from strangers, so a short text must not cause a long computation.

The meter counts operations and reads no clock, so a certificate is accepted or refused alike on every machine.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from flint import fmpq_poly

MAX_BITS = 100_000  # 30,000 digits; without a limit, 9^9^9 would fill the memory
MAX_WORK = 1_000_000  # one unit is about one operation on small rationals, so this takes seconds at most

_meter: ContextVar[list[float] | None] = ContextVar("work", default=None)  # what is left, and the whole budget


class Unsupported(ArithmeticError):
    """A value that has no exact representation here, or is past a size limit. The message is for the user."""


def height(polynomial: fmpq_poly) -> int:
    """The bits of the longest integer among the coefficients over their common denominator."""
    return max(polynomial.numer().height_bits(), polynomial.denom().bit_length())


def limit_bits(bits: int) -> None:
    """Refuse a number of this estimated size, before it is computed."""
    if bits > MAX_BITS:
        raise Unsupported(f"a number is too large: the limit is {MAX_BITS} bits")


@contextmanager
def metered(budget: float = MAX_WORK) -> Iterator[None]:
    """Within the block, this thread may spend the budget. An outer meter is charged at the end."""
    token = _meter.set(meter := [budget, budget])
    try:
        yield
    finally:
        _meter.reset(token)
        if (outer := _meter.get()) is not None:
            outer[0] -= budget - meter[0]


def spend(units: float) -> None:
    """Charge the meter, and raise Unsupported once it is empty. Outside `metered`, work is free."""
    if (meter := _meter.get()) is not None:
        meter[0] -= float(units)
        if meter[0] < 0:
            raise Unsupported(
                f"this is too large for exact arithmetic: the limit is {meter[1]} units of work; "
                "use less memory, fewer states or shorter numbers"
            )
