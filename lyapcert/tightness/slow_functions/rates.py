"""From how fast a quantity falls at each time to its rate in a kind of decay."""

from __future__ import annotations

from dataclasses import dataclass

from flint import fmpq

from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.rounding import float_above
from lyapcert.exact.scalars import Scalar, leading
from lyapcert.model.decays import DecayName

_VANISHING = fmpq(-(10**9))


def order_of(function: Scalar) -> fmpq:
    """The exponent of its growth. That of zero is below all others."""
    return leading(function)[0] if function else _VANISHING


@dataclass(frozen=True)
class Scale:
    """A kind of decay. A stretched one has the stretch of the theorem, if there is one."""

    decay: DecayName
    stretch: fmpq | None = None

    def rate(self, fall: Scalar, factor: Scalar = ONE) -> float | None:
        """The rate of factor * exp(-integral of fall). None if that decays faster than any of this kind."""
        order, coefficient = leading(fall) if fall else (_VANISHING, ZERO)
        stretch = {"polynomial": ZERO, "stretched": self.stretch or max(order + 1, ZERO)}.get(self.decay, ONE)
        if order > stretch - 1:
            return None if coefficient > 0 else 0.0
        rate = coefficient / (stretch or ONE) if order == stretch - 1 else ZERO
        return max(float_above(rate - order_of(factor) if self.decay == "polynomial" else rate), 0.0)
