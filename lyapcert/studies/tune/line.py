"""The best value of one parameter: a coarse scan, then a shrinking bracket about each promising peak.

A rate is mostly the least of a few smooth functions, so its peak is a kink, a cliff or a plateau. A golden-section
search would spend some thirty SDP searches on each, and can lose a peak between points without a certificate. This
one keeps the best point, aims at the kink, and stops on a plateau.
"""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lyapcert.studies.tune.landscape import SAME_RATE, Landscape, Trial

_SCANS = (8, 16, 64)
"""The intervals of each scan. A finer one is made only while no point has a rate."""
_SCAN_SLACK = 0.3
"""The share of an interval by which a scanned point may move to be a simple number."""
_GAPS_TO_ENDS = [0.1**n for n in range(2, 10)]
"""A step size that works may be a tiny share of the range, and a momentum may lie very near its end."""
_SECOND_PEAK_LOSS = 0.7
"""A scan can miss the top of a narrow peak by much, so one that shows 30% of the best rate is still refined."""
_RESOLUTION, _NEAREST_TO_END = 2e-6, 1e-7
"""Of a position, relative to its distance from the nearer end. At a kink the rate is off by about as much."""
_FLAT_TOP = 1e-3
"""A smooth peak between two equal rates that lie this close is higher by only the square of it."""
_GOLDEN = (3 - math.sqrt(5)) / 2
_LEAST_STEP, _GREATEST_STEP = 0.03, 0.9
"""As shares of the way to the neighbour. They make the bracket shrink even where the aim is wrong."""
_STEP_FROM_END = 0.05
"""A best point at the end of the range is mostly the optimum, which a short step shows soonest."""
_MOST_TRIALS = 50
"""For one peak. Golden steps alone reach the resolution in fewer."""


class _Side(NamedTuple):
    """The two trials nearest to the best on one side of it, and the two on the other. The nearer come first."""

    ahead: list[Trial]
    behind: list[Trial]


def search_line(landscape: Landscape) -> None:
    """Add trials to a landscape of one parameter, until its best is about the best there is."""
    for intervals in _SCANS:
        for position in np.linspace(0, 1, intervals + 1):
            landscape.near([position], _SCAN_SLACK / intervals)
        for gap in _GAPS_TO_ENDS if intervals > _SCANS[0] else ():
            landscape.near([gap], gap / 3)
            landscape.near([1 - gap], gap / 3)
        for peak in _peaks(landscape):
            _refine(landscape, peak)
        if landscape.best and landscape.best.score.decays:
            return


def _in_order(landscape: Landscape) -> list[Trial]:
    return sorted(landscape.trials.values(), key=lambda trial: trial.values)


def _distance(one: Trial, other: Trial) -> float:
    return float(abs(one.position - other.position)[0])


def _peaks(landscape: Landscape) -> list[Trial]:
    """The best point, and the best other strict local maximum if it comes anywhere near."""
    trials, best = _in_order(landscape), landscape.ranked()[0]

    def is_peak(index: int) -> bool:
        neighbours = (trials[other] for other in (index - 1, index + 1) if 0 <= other < len(trials))
        return not any(neighbour.score.nearly(trials[index].score, SAME_RATE) for neighbour in neighbours)

    others = [
        trial
        for index, trial in enumerate(trials)
        if trial is not best and is_peak(index) and trial.score.nearly(best.score, _SECOND_PEAK_LOSS)
    ]
    return [best, *sorted(others, key=lambda trial: trial.score)[-1:]]


def _refine(landscape: Landscape, best: Trial) -> None:
    """Try a point on the wider side of the best, until neither side can hide a better one."""
    widths: list[float] = []
    for _ in range(_MOST_TRIALS):
        trials = _in_order(landscape)
        index = trials.index(best)
        left, right = trials[:index][::-1][:2], trials[index + 1 :][:2]
        sides = [side for side in (_Side(left, right), _Side(right, left)) if _may_hide_better(best, side)]
        if not sides:
            return
        side = max(sides, key=lambda side: _distance(best, side.ahead[0]))
        widths.append(_distance(best, side.ahead[0]))
        # The safeguard: if three steps have not halved the bracket, take a golden one.
        step = _GOLDEN if len(widths) > 3 and widths[-1] > widths[-4] / 2 else _step_to_kink(best, side)
        position = best.position + step * (side.ahead[0].position - best.position)
        trial = landscape.near(position, widths[-1] * min(step, 1 - step) / 10)
        best = max(best, trial, key=lambda trial: trial.score)


def _may_hide_better(best: Trial, side: _Side) -> bool:
    """Whether a better point may lie between the best and its neighbour. Three equal rates make a plateau."""
    if not side.ahead:
        return False
    width, position = _distance(best, side.ahead[0]), best.position[0]
    to_end = max(min(position, 1 - position), _NEAREST_TO_END)
    is_optimal_end = position in (0, 1) and best.score.decays
    if width < _RESOLUTION * (1 if is_optimal_end else to_end):
        return False
    neighbour_is_level, *others_are_level = (
        trial.score.nearly(best.score, SAME_RATE) for trial in (*side.ahead, *side.behind[:1])
    )
    return not (neighbour_is_level and (any(others_are_level) or width < _FLAT_TOP * to_end))


def _step_to_kink(best: Trial, side: _Side) -> float:
    """The share of the way to the neighbour at which the secants behind and beyond that interval meet."""
    if not side.behind:
        return _STEP_FROM_END if best.score.decays else _GOLDEN
    trials = [side.behind[0], best, *side.ahead]
    if len(trials) < 4 or not all(trial.score.is_like(best.score) for trial in trials):
        return _GOLDEN
    behind, across, beyond = ((b.score.rate - a.score.rate) / _distance(a, b) for a, b in pairwise(trials))
    if not behind > beyond:
        return _GOLDEN
    return min(max((across - beyond) / (behind - beyond), _LEAST_STEP), _GREATEST_STEP)
