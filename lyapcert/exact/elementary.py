"""The operations that lead out of the rational numbers."""

from collections.abc import Sequence

from flint import fmpq, fmpz

from lyapcert.exact.algebraic.numbers import CONSTANT_TYPES, RATIONAL_TYPES, constant_power
from lyapcert.exact.budget import Unsupported
from lyapcert.exact.scalars import Scalar


def time() -> Scalar:
    """The time itself, as a function of time: t in a flow, and k in an iteration."""
    from lyapcert.exact.time.functions import TIME

    return TIME


def root(coefficients: Sequence[fmpz], index: int) -> Scalar:
    """Of the distinct real roots of c0 + c1 x + ... + cn x^n, the one with `index` smaller ones."""
    from lyapcert.exact.algebraic.numbers import nth_real_root

    return nth_real_root(coefficients, index)


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """base^exponent for a rational exponent. Unlike ** on an fmpq, it refuses a result that is too large."""
    if hasattr(exponent, "as_exponent"):
        return exponent.as_exponent(base)
    if not isinstance(exponent, RATIONAL_TYPES):
        raise Unsupported("an exponent must be a rational number, such as 2, -1/2 or 0.75")
    return constant_power(base, fmpq(exponent)) if isinstance(base, CONSTANT_TYPES) else base.power(fmpq(exponent))
