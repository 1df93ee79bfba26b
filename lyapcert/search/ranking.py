"""The one order on theorems, and on estimates of them. The search and the tuning of parameters both use it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from enum import IntEnum

from lyapcert.checker.kernel import Theorem
from lyapcert.exact.scalars import to_float
from lyapcert.sdp.tolerances import RATE_ACCURACY


class Standing(IntEnum):
    """What a bound says about the long run, from the least to the most."""

    NOTHING = 0
    BOUNDED = 1
    DECAYS_TO_FLOOR = 2
    DECAYS_TO_ZERO = 3


@dataclass(frozen=True, order=True)
class Merit:
    """How good a bound is. Greater is better: first its standing, then its kind of decay, then its rate."""

    standing: Standing = Standing.NOTHING
    speed: float = 0.0
    """The s of a decay like exp(-rate t^s): 1 if it is exponential, 0 if polynomial, and infinite for finite time."""
    rate: float = 0.0
    decay: str | None = field(default=None, compare=False)

    def is_about_as_good_as(self, other: Merit) -> bool:
        """Whether it is at least as good, but for the accuracy to which a search finds a rate."""
        return replace(self, rate=self.rate * (1 + RATE_ACCURACY)) >= other

    @classmethod
    def of_decay(cls, decay: str, rate: float, to_zero: bool, stretch: float = 1.0) -> Merit:
        """The merit of a bound with this decay, to zero or to a floor. `stretch` is the s of a stretched decay."""
        speed = {"finite_time": math.inf, "polynomial": 0.0}.get(decay, stretch)
        return cls(Standing.DECAYS_TO_ZERO if to_zero else Standing.DECAYS_TO_FLOOR, speed, rate, decay)


def merit(theorem: Theorem | None) -> Merit:
    """The merit of a theorem. Having none has the least of all, `Merit()`."""
    if theorem is None:
        return Merit()
    claim = theorem.claim
    if claim.decay is None:
        return Merit(Standing.BOUNDED)
    return Merit.of_decay(claim.decay, to_float(claim.rate), not theorem.floor, float(claim.stretch))
