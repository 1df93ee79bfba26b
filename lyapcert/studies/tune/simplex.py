"""The best values of several parameters: a space-filling scan, then the simplex method with restarts.

The method (Nelder and Mead, "A simplex method for function minimization", 1965) only compares scores, so cliffs and
changes in the kind of decay do no harm. It collapses on the sharp ridges that rates have, so it is restarted from its
best point in a new orientation.
"""

from __future__ import annotations

from itertools import cycle, product

import numpy as np

from lyapcert.studies.tune.landscape import SAME_RATE, Landscape, Trial
from lyapcert.studies.tune.scores import REFUSED

_STARTS, _SPACING = 3, 0.15
"""Short runs begin at so many of the best scanned points, which lie this far apart, with simplices of that size."""
_MOST_SCANS = 4
"""The later ones are made only while no point has a rate."""
_SCAN_TRIALS, _SHORT_RUN, _LONG_RUN, _ALL_TRIALS = 8, 20, 70, 110
"""Budgets for n parameters: a scan has the first times n^2, a run its own times n, and the search about the last
times n min(n, 4). With these, the three parameters of a momentum method reach the triple momentum method."""
_CROWDING = 24
"""The steepness of the logistic map that moves a scan towards the faces, to within exp(-12) of them."""
_FIRST_RADIUS, _RADII = 0.05, (0.1, 0.003, 0.02)
"""Of restarts. One that gains little is followed by another size, since the width of a ridge is not known."""
_NO_GAIN, _LARGE_GAIN = 1e-5, 1e-3
"""Shares of the rate. The first is below what the final choice gives away for simple values."""
_SMALLEST_SIMPLEX = 1e-6
"""Its vertices' rates differ by about as much as estimates err."""
_FLATTEST, _SLACK = 1e-4, 1 / 50
"""A vertex may move by this share of the simplex's least width to be simple, so it does not flatten the simplex."""
_REFLECTION, _EXPANSION, _CONTRACTION = 1.0, 2.0, 0.5
"""The method's standard coefficients."""


def search_box(landscape: Landscape) -> None:
    """Add trials to a landscape of several parameters, until its best is about the best near the good starts."""
    size, random = len(landscape.axes), np.random.default_rng(0)
    for corner in product((0.0, 1.0), repeat=size):
        landscape.near(corner, 0.0)
    for scan in range(_MOST_SCANS):
        _scan(landscape, random, _SCAN_TRIALS * size * size, towards_faces=scan > 0)
        ends = [_run(landscape, start, _SPACING, random, _SHORT_RUN * size) for start in _starts(landscape)]
        if any(end.score.decays for end in ends):
            break
    _restart(landscape, random)


def _scan(landscape: Landscape, random: np.random.Generator, count: int, towards_faces: bool) -> None:
    """A Latin hypercube. If one found nothing, the region with certificates may be a sliver along a face."""
    positions = (np.array([random.permutation(count) for _ in landscape.axes]).T + 0.5) / count
    if towards_faces:
        positions = 1 / (1 + np.exp(_CROWDING * (0.5 - positions) * random.random(positions.shape)))
    for position in positions:
        # Only the best few can become starts, so the others' exact scores are of no interest.
        ranked = landscape.ranked()
        rival = ranked[2 * _STARTS].score if len(ranked) > 2 * _STARTS else REFUSED
        landscape.near(position, min(0.5 / count, position.min() / 3, (1 - position.max()) / 3), rival)


def _starts(landscape: Landscape) -> list[Trial]:
    starts: list[Trial] = []
    for trial in landscape.ranked():
        if len(starts) < _STARTS and all(abs(trial.position - start.position).max() > _SPACING for start in starts):
            starts.append(trial)
    return starts


def _restart(landscape: Landscape, random: np.random.Generator) -> None:
    """Run from the best point again and again, until n + 1 runs in a row gain nothing or the budget is spent."""
    size = len(landscape.axes)
    budget = limit = _ALL_TRIALS * size * min(size, 4)
    best, radius, radii, failures = landscape.ranked()[0], _FIRST_RADIUS, cycle(_RADII), 0
    while landscape.count < limit and failures <= size and best.score.decays:
        end = _run(landscape, best, radius, random, _LONG_RUN * size)
        failures = failures + 1 if best.score.nearly(end.score, _NO_GAIN) else 0
        if best.score.nearly(end.score, _LARGE_GAIN):
            radius = next(radii)
        else:
            # While the gains are large, keep the stride and allow up to twice the trials.
            radius = min(max(abs(end.position - best.position).max(), min(_RADII)), max(_RADII))
            limit = min(max(limit, landscape.count + budget // 3), 2 * budget)
        best = end


def _run(landscape: Landscape, start: Trial, radius: float, random: np.random.Generator, trials: int) -> Trial:
    """One run, from a random simplex of this radius. It ends when that is level or tiny, or after so many trials."""
    size, limit = len(start.position), landscape.count + trials
    # Near a face, the landscape varies on the scale of the distance to it.
    gap = np.minimum(start.position, 1 - start.position)
    scales = np.where(gap > 0, np.minimum(10 * gap, 1), 1)
    edges = radius * scales * np.linalg.qr(random.standard_normal((size, size)))[0]
    edges = np.where(abs(start.position + edges - 0.5) > 0.5, -edges, edges)
    simplex = [start, *(landscape.near(start.position + edge, radius * scales.min() / 20) for edge in edges)]
    # A step to a point that is already known costs no trial, so the steps need a limit of their own.
    for _ in range(100 * size):
        simplex.sort(key=lambda trial: trial.score, reverse=True)
        best, worst = simplex[0], simplex[-1]
        widths = np.linalg.svd([trial.position - best.position for trial in simplex[1:]], compute_uv=False)
        is_tiny, is_level = widths[0] < _SMALLEST_SIMPLEX * scales.min(), worst.score.nearly(best.score, SAME_RATE)
        if landscape.count >= limit or is_tiny or is_level:
            break
        simplex = _step(landscape, simplex, _SLACK * max(widths[-1], _FLATTEST * widths[0]))
    return max(simplex, key=lambda trial: trial.score)


def _step(landscape: Landscape, simplex: list[Trial], slack: float) -> list[Trial]:
    """Replace the worst vertex, which is the last, by a point on its line through the others' centre, or shrink."""
    *kept, worst = simplex
    centre = np.mean([trial.position for trial in kept], axis=0)

    def along(factor: float, rival: Trial) -> Trial:
        return landscape.near(centre + factor * (centre - worst.position), slack, rival.score)

    reflected = along(_REFLECTION, worst)
    if reflected.score > kept[0].score:
        return [*kept, max(reflected, along(_EXPANSION, reflected), key=lambda trial: trial.score)]
    if reflected.score > kept[-1].score:
        return [*kept, reflected]
    factor, rival = (_CONTRACTION, reflected) if reflected.score > worst.score else (-_CONTRACTION, worst)
    if (contracted := along(factor, rival)).score > rival.score:
        return [*kept, contracted]
    return [kept[0], *(landscape.near((kept[0].position + trial.position) / 2, slack) for trial in simplex[1:])]
