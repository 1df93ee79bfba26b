"""Size limits. Certificates come from strangers, so anything too large is refused before it is computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MAX_BITS = 100_000  # of a number that a power produces
MAX_FIELD_DEGREE = 32
MAX_DEGREE = 512  # of a polynomial in t
MAX_TERMS = 400  # distinct products of fractional powers in one function
MAX_FORMULA_TERMS = 20_000  # of a formula in ranging parameters, and of a product before it is collected
MAX_FORMULA_DEGREE = 100
MAX_PRECISION = 1 << 20  # bits of ball arithmetic


class Unsupported(ArithmeticError):
    """A value that has no exact representation here, or is past a size limit. The message is for the user."""


def limit_bits(bits: int) -> None:
    if bits > MAX_BITS:
        raise Unsupported(f"a number is too large: the limit is {MAX_BITS} bits")


def limit_degree(degree: int) -> None:
    if degree > MAX_DEGREE:
        raise Unsupported(f"a power of the time is too large: the limit is degree {MAX_DEGREE}")


def limit_field_degree(degree: int, limit: int = MAX_FIELD_DEGREE) -> None:
    if degree > limit:
        raise Unsupported(
            "the roots of numbers are too many or too high to keep exact: "
            f"together they may have degree {MAX_FIELD_DEGREE}, as five square roots do"
        )


def limit_formula(terms: int = 0, degree: int = 0) -> None:
    if terms > MAX_FORMULA_TERMS or degree > MAX_FORMULA_DEGREE:
        raise Unsupported(
            f"a formula is too large: the limits are {MAX_FORMULA_TERMS} terms and degree {MAX_FORMULA_DEGREE}"
        )


MAX_WORK = 1_000_000  # one unit is about one operation on small rationals

_left: ContextVar[list[float] | None] = ContextVar("work", default=None)


@contextmanager
def metered(budget: float = MAX_WORK) -> Iterator[None]:
    """Within it, this thread may spend the budget. An outer meter is charged at the end."""
    token = _left.set(left := [budget, budget])
    try:
        yield
    finally:
        _left.reset(token)
        if (outer := _left.get()) is not None:
            outer[0] -= budget - left[0]


def spend(units: float) -> None:
    """Outside `metered`, work is free."""
    if (left := _left.get()) is not None:
        left[0] -= float(units)
        if left[0] < 0:
            raise Unsupported(
                f"this is too large for exact arithmetic: the limit is {left[1]} units of work; "
                "use less memory, fewer states or shorter numbers"
            )
