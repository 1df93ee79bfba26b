"""The final choice of parameters. Estimates only guide the search: this goes by proved rates, and by simplicity."""

from __future__ import annotations

from collections.abc import Callable, Collection

from lyapcert.studies.tune.landscape import Landscape, Values
from lyapcert.studies.tune.scores import Score

_PRICE_OF_SIMPLICITY = 3e-5
"""The share of the rate that simpler values may cost."""
_DOUBT = 3e-4
"""The share by which an estimate may fall short of a proved rate."""
_SLACKS = [0.03 / 3**n for n in range(13)]
"""How far values may move to become simpler, as a share of their range: from 3% down to what the search resolves."""


def final_choice(landscape: Landscape, proved: Callable[[Values], Score]) -> Values:
    """The simplest values whose proved score is about the best. Some trial must have a bound that decays."""
    best = _best_proved(landscape, proved)
    if not (goal := proved(best)).decays:
        return best

    def is_good_enough(values: Values) -> bool:
        least = goal.less(_DOUBT)
        return landscape.at(values, least).score >= least and proved(values).nearly(goal, _PRICE_OF_SIMPLICITY)

    # All are moved at once first, since on a ridge no one of them can move alone.
    axes = range(len(landscape.axes))
    for moved in [axes, *([index] for index in axes if len(axes) > 1)]:
        best = _simplified(landscape, best, moved, is_good_enough)
    return best


def _best_proved(landscape: Landscape, proved: Callable[[Values], Score]) -> Values:
    """Go down the estimates until none is left that is better than what has been proved."""
    ranked = [trial for trial in landscape.ranked() if trial.score.decays]
    best, index = ranked[0].values, 1
    # Near a cliff many estimates may hold where no exact proof is found, so the strides grow.
    while index < len(ranked) and not proved(best).nearly(ranked[index].score, _PRICE_OF_SIMPLICITY):
        best, index = max(best, ranked[index].values, key=proved), index + 1 + index // 2
    return best


def _simplified(
    landscape: Landscape, values: Values, moved: Collection[int], is_good_enough: Callable[[Values], bool]
) -> Values:
    for slack in _SLACKS:
        simpler = tuple(
            axis.simplest(axis.position(value), slack) if index in moved else value
            for index, (axis, value) in enumerate(zip(landscape.axes, values, strict=True))
        )
        if simpler == values or is_good_enough(simpler):
            return simpler
    return values
