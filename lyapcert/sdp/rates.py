"""The greatest rate r at which a pencil (A + r B) x has a solution x with definite blocks."""

from __future__ import annotations

from collections.abc import Iterator

from flint import fmpq

from lyapcert.exact.linear import Combination
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.climb import Climb
from lyapcert.sdp.lmi import Lmi
from lyapcert.sdp.points import Preference


class MaximalRate:
    """`rate` is the greatest rate found solvable, and `estimate` the supremum. Both are guesses until checked."""

    def __init__(self, climb: Climb) -> None:
        self._climb, self.rate, self.estimate = climb, climb.found[-1][0], climb.best()

    def solutions(self, preference: Preference | None = None) -> Iterator[tuple[fmpq, Combination]]:
        """Rates with exact solutions of the pencil, from the greatest down."""
        return self._climb.points(self._climb.cheapest(preference or Preference()))


def maximise_rate(
    pencil: Lmi, backend: Backend, upper: float | None = None, *, start: fmpq | None = None, accuracy: float = 3e-9
) -> MaximalRate | None:
    """The greatest solvable rate up to `upper`, to this relative accuracy. None proves nothing.

    `start` is a rate known to be strictly solvable. Without it, the face of the small rates is found first.
    """
    climb = Climb(pencil, backend, upper, start=start)
    climb.advance(accuracy, estimate_only=start is not None)
    return MaximalRate(climb) if climb.found else None
