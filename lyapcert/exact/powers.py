"""Rational powers of numbers. Only a root needs the algebraic numbers, so only a root loads them."""

from flint import fmpq

from lyapcert.exact.budget import limit_bits
from lyapcert.exact.kinds import Constant, Irrational


def constant_power(base: Constant | int, exponent: fmpq) -> Constant:
    """base^(p/q), which is the p-th power of the positive q-th root. For q > 1 the base cannot be negative."""
    whole = int(exponent.p)
    if exponent.q > 1 and base not in (0, 1):
        from lyapcert.exact.algebraic.numbers import positive_root

        base = positive_root(base, int(exponent.q))
    if isinstance(base, Irrational):
        return base**whole
    base = fmpq(base)
    if base in (0, 1, -1):  # the exponent may be too large for flint
        if not base and whole < 0:
            raise ZeroDivisionError("a negative power of zero")
        return base ** (2 - whole % 2) if whole else fmpq(1)
    limit_bits(abs(whole) * (base.height_bits() - 1))
    return base**whole
