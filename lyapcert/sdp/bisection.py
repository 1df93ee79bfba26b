"""The greatest r with (A + r B) x definite, from margins at fixed rates. Any solver of SDPs will do."""

import math
from collections.abc import Iterator

from lyapcert.sdp.conic import Solve
from lyapcert.sdp.pencil import FloatPencil, Iterate
from lyapcert.sdp.tolerances import NOISE_LEVEL, SOLVER_ERROR

_MOST_PROBES = 70
"""Twice what plain bisection needs for nine digits."""
_THIN = 2e-5
"""Below this margin the basis is recentred. Doing so earlier bends the margin, and Newton's steps with it."""
_GROWTH = 16
"""A probe is at most this many times the last solvable rate, since the data is balanced for rates of one size."""
_SHORTFALL = 0.1
"""The greatest share of a Newton step that is left out, so that the probe is likely to be solvable."""
_RECEDING = 0.3
"""A Newton step that is more than this share of the last one shows a margin that flattens out before its root."""


def bracket(solve: Solve, pencil: FloatPencil, start: Iterate, upper: float, accuracy: float) -> Iterator[Iterate]:
    """Solvable rates in rising order, until one is within this share of the least that failed, or of `upper`.

    The dual gives the margin's slope, and so Newton's estimate of its root. A probe stays a little short of that, and
    goes ever further beyond it while the estimate recedes. If that is outside the bracket, it halves the bracket.
    """
    low, high, rate, step, stride = start.rate, upper, start.rate, math.inf, 1.0
    for _ in range(_MOST_PROBES):
        pencil, margin = pencil.close_margin(solve, rate, SOLVER_ERROR)
        if margin and margin.value > NOISE_LEVEL:
            slope, last = pencil.slope(margin, rate), step
            low, step = rate, margin.value / -slope if slope < 0 else math.inf
            stride = 3 * max(stride, 1.0) if step > _RECEDING * last else 1 - min(_SHORTFALL, step / last or _SHORTFALL)
            if margin.value < _THIN:
                pencil = pencil.recentred(margin.primal)
            yield Iterate(low, margin.point, min(step, high - low), pencil.scaling)
            # The last probe is just beyond the root, to close the bracket.
            rate = low + (max(stride * step, 0.9 * accuracy * low) if step < accuracy * low else stride * step)
            if step > accuracy * low:
                rate = min(rate, low + step - accuracy * low / 2) if stride < 1 else rate
        else:
            high, stride = rate, 1.0
        if high - low <= accuracy * low:
            return
        rate = min(rate if low < rate < high else (low + high) / 2, _GROWTH * low)
