"""Where noise lets a proof have any rate at the price of a higher floor: the rate with the lowest floor."""

import math

from lyapcert.exact.linear import Combination
from lyapcert.exact.scalars import Scalar
from lyapcert.sdp.bracket import golden_section
from lyapcert.sdp.lmi import SCALE
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.rates import MaximalRate
from lyapcert.sdp.recognition import simple
from lyapcert.sdp.rounding import Preference, preferred

_SPAN = 1e-9
"""The least rate that is considered, as a share of the greatest."""
_WIDTH = 1e-4
"""The floor is flat at its minimum, so a rate this close gives eight digits of it."""
_TIE = 1e-6
"""Floors this close are equal as far as the solver can tell. The higher rate then wins."""


def lowest_floor(best: MaximalRate, noise: Combination) -> Scalar:
    """A simple rate r that minimises noise/r, by a golden-section search on the logarithm of r."""

    def floor(rate: float) -> float:
        numeric = Numeric(best.numeric.lmi, best.numeric.backend, rate)
        if (choice := preferred(numeric, best.solved, Preference(noise), rate)) is None:
            return math.inf
        cost = numeric.row(best.solved.reduce(noise), rate)
        return float(cost @ choice[0] / choice[0][numeric.variables.index(SCALE)] / rate)

    top = math.log(best.rate)
    ends = golden_section(lambda x: floor(math.exp(x)) * (1 - 3 * _TIE * (x - top)), top + math.log(_SPAN), top, _WIDTH)
    low, high = map(math.exp, ends)
    rate = simple(high, 10 * _WIDTH)
    return rate if floor(float(rate)) <= floor(low) * (1 + 10 * _TIE) else simple(low, _TIE)
