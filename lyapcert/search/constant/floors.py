"""Where noise lets a proof have any rate at the price of a higher floor: the rate with the lowest floor."""

import math

from lyapcert.exact.scalars import Scalar
from lyapcert.sdp.climb import Climb
from lyapcert.sdp.guessing import simple
from lyapcert.sdp.lmi import SCALE
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.points import Preference, preferred


def lowest_floor(climb: Climb, noise: Preference) -> Scalar:
    """A ternary search on the logarithm of the rate. Of equal floors, the one at the higher rate wins."""

    def floor(rate: float) -> float:
        numeric = Numeric(climb.pencil, climb.backend, rate)
        if (choice := preferred(numeric, climb.solved, noise, rate)) is None:
            return math.inf
        cost = numeric.row(climb.solved.reduce(noise.cost), rate)
        return float(cost @ choice[0] / choice[0][numeric.variables.index(SCALE)] / rate)

    low, high = 1e-9 * climb.low, climb.low
    while high > low * (1 + 1e-4):
        left, right = low ** (2 / 3) * high ** (1 / 3), low ** (1 / 3) * high ** (2 / 3)
        low, high = (low, right) if floor(left) < floor(right) * (1 - 1e-6) else (left, high)
    rate = simple(high, 1e-3)
    return rate if floor(float(rate)) <= floor(low) * (1 + 1e-5) else simple(low, 1e-6)
