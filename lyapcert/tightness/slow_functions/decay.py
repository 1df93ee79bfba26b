"""From how fast a quantity falls at each time to its rate in a kind of decay."""

from __future__ import annotations

from dataclasses import dataclass

from flint import fmpq

from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.rounding import float_above
from lyapcert.exact.scalars import Scalar, leading
from lyapcert.model.decays import DecayName

ORDER_OF_ZERO = fmpq(-(10**9))
"""Stands for minus infinity among exact exponents."""


def order_of(function: Scalar) -> fmpq:
    """The e for which the function grows like t^e."""
    return leading(function)[0] if function else ORDER_OF_ZERO


@dataclass(frozen=True)
class DecayKind:
    """The decays exp(-rate t^stretch), or t^-rate if the stretch is 0. An iteration's geometric decay has stretch 1."""

    name: DecayName
    stretch: fmpq

    @classmethod
    def named(cls, name: DecayName, stretch: fmpq = ONE) -> DecayKind:
        """Only a stretched decay takes the stretch that is given."""
        return cls(name, {"polynomial": ZERO, "stretched": stretch}.get(name, ONE))

    def rate(self, contraction: Scalar, factor: Scalar = ONE) -> float | None:
        """The rate of factor(t) exp(-integral of contraction), rounded up, where the factor is like a power of t.

        It is 0 if that decays more slowly than all decays of this kind, and None if it decays faster.
        """
        order, coefficient = leading(contraction) if contraction else (ORDER_OF_ZERO, ZERO)
        if order > self.stretch - 1:
            return None if coefficient > 0 else 0.0
        if order < self.stretch - 1:
            coefficient = ZERO
        rate = coefficient / self.stretch if self.stretch else coefficient - order_of(factor)
        return max(float_above(rate), 0.0)
