"""How good one choice of parameters is, as a value that can be compared."""

from __future__ import annotations

import math
from typing import NamedTuple

from numpy.linalg import LinAlgError

from lyapcert.checker.kernel import Theorem
from lyapcert.exact.scalars import Unsupported, to_float
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.search.driver import estimate, is_autonomous, search
from lyapcert.search.linearised import extreme_quadratics

_KINDS = {"polynomial": 1, "stretched": 2, "exponential": 2, "geometric": 2, "finite_time": 3}
_UNSTABLE = -1e-9


class Score(NamedTuple):
    """Greater is better. `rank` is (tends to zero, kind of decay, power of time in the exponent)."""

    rank: tuple[int, int, float]
    rate: float

    @property
    def decays(self) -> bool:
        return self.rank[1] > 0

    def nearly(self, other: Score, loss: float) -> bool:
        """At least as good as the other, but for this share of its rate."""
        return self >= Score(other.rank, other.rate - loss * abs(other.rate))


REFUSED = Score((-1, 0, 0.0), 0.0)
_NO_THEOREM = (0, 0, 0.0)
_EXPONENTIAL = (1, _KINDS["exponential"], 1.0)


def score_of(theorem: Theorem | None) -> Score:
    if theorem is None or theorem.claim.decay is None:
        return Score(_NO_THEOREM, -1e300)
    claim = theorem.claim
    return Score((not theorem.floor, _KINDS[theorem.claim.decay], to_float(claim.stretch)), to_float(claim.rate))


def score(system: System, backend: Backend, rival: Score, best: Score) -> tuple[Score, bool]:
    """An estimate, and whether it is the score itself rather than a bound that is already below the rival.

    Without a theorem, the rate on quadratics shows the way towards stability.
    """
    top = _rate_on_quadratics(system)
    unproved = Score(_NO_THEOREM, -1e300 if top is None else top)
    if top is not None and top < _UNSTABLE:
        return unproved, True
    if top is not None and (bound := Score(_EXPONENTIAL, top)) < rival and rival.rank == _EXPONENTIAL:
        return bound, False
    if system.powers:
        return max(score_of(search(system, backend).theorem), unproved), True
    if (found := estimate(system, backend, fastest_only=best.rank[1:] == _EXPONENTIAL[1:])) is None:
        return unproved, True
    decay, rate, vanishes = found
    if decay == "stretched":
        return max(score_of(search(system, backend).theorem), unproved), True
    return Score((vanishes, _KINDS[decay], 1.0), rate), True


def _rate_on_quadratics(system: System) -> float | None:
    try:
        rates = [quadratic.rate() for quadratic in extreme_quadratics(system)] if is_autonomous(system) else []
    except (Unsupported, LinAlgError):
        return None
    return min(filter(math.isfinite, rates), default=None)
