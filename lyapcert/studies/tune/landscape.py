"""A box of parameters as the unit cube, with the scores of the points that were tried."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lyapcert.exact.rounding import from_float, simplest_between
from lyapcert.exact.scalars import Scalar, to_float
from lyapcert.studies.functions import Array
from lyapcert.studies.tune.scores import REFUSED, Score

Values = tuple[Scalar, ...]
_WIDE = 20


@dataclass(frozen=True)
class Axis:
    """A closed interval. One whose ends differ by a large factor is searched on a logarithmic scale."""

    low: Scalar
    high: Scalar

    @cached_property
    def _ends(self) -> tuple[float, float, bool]:
        low, high = to_float(self.low), to_float(self.high)
        return low, high, 0 < _WIDE * low <= high or low <= _WIDE * high < 0

    def value(self, place: float) -> float:
        low, high, wide = self._ends
        return low * (high / low) ** place if wide else low + (high - low) * place

    def place(self, value: Scalar) -> float:
        low, high, wide = self._ends
        return (
            math.log(to_float(value) / low) / math.log(high / low) if wide else (to_float(value) - low) / (high - low)
        )

    def simplest(self, place: float, slack: float) -> Scalar:
        """The simplest number within `slack` of the place. Simple exponents also keep the search for V small."""
        if not 0 < place < 1:
            return self.low if place <= 0 else self.high
        low, high = (from_float(self.value(min(max(place + side, 0.0), 1.0))) for side in (-slack, slack))
        # Of several whole numbers, the nearest one with the most zeros.
        for digits in range(math.ceil(math.log10(abs(self.value(place)) + 1)), -1, -1):
            if low <= (rounded := from_float(round(self.value(place), -digits))) <= high:
                low = high = rounded
                break
        return min(max(simplest_between(*sorted((low, high))), self.low), self.high)


@dataclass(frozen=True, eq=False)
class Trial:
    values: Values
    place: Array
    score: Score


class Landscape:
    """`measure` takes values and a rival's score, as `scores.score` does."""

    def __init__(
        self,
        axes: Sequence[Axis],
        measure: Callable[[Values, Score], tuple[Score, bool]],
        report: Callable[[Landscape], None],
    ) -> None:
        self.axes, self._measure, self._report = axes, measure, report
        self.trials: dict[Values, Trial] = {}
        self.count = 0
        self.best: Trial | None = None

    def probe(self, place: Sequence[float] | Array, slack: float, rival: Score = REFUSED) -> Trial:
        """Try the simplest point near the place. A score below the rival's may be too high."""
        return self.at(tuple(axis.simplest(float(x), slack) for axis, x in zip(self.axes, place, strict=True)), rival)

    def at(self, values: Values, rival: Score = REFUSED) -> Trial:
        if values in self.trials:
            return self.trials[values]
        score, final = self._measure(values, rival)
        trial = Trial(values, np.array([axis.place(x) for axis, x in zip(self.axes, values, strict=True)]), score)
        self.count += 1
        if final:
            self.trials[values] = trial
            if self.best is None or score > self.best.score:
                self.best = trial
        self._report(self)
        return trial

    def ranked(self) -> list[Trial]:
        return sorted(self.trials.values(), key=lambda trial: trial.score, reverse=True)

    def simplified(self, values: Values, good_enough: Callable[[Values], bool]) -> Values:
        """The simplest neighbour that is good enough: all values are moved at once, and then each alone."""
        everything = range(len(self.axes))
        for chosen in [everything, *([index] for index in everything if len(everything) > 1)]:
            for slack in 0.03 / 3.0 ** np.arange(13):
                simpler = tuple(
                    axis.simplest(axis.place(value), slack) if index in chosen else value
                    for index, (axis, value) in enumerate(zip(self.axes, values, strict=True))
                )
                if simpler == values or good_enough(simpler):
                    values = simpler
                    break
        return values
