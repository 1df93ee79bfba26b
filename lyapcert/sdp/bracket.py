"""Searches in one variable: where a property stops holding, and where a function is least. Neither needs NumPy."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

Point = TypeVar("Point")
"""A float, an exact number or a whole number."""

MOST_STEPS = 200
"""More halvings than separate any two doubles on a logarithmic scale, so a search ends whatever its tolerance."""
_GOLDEN = (3 - math.sqrt(5)) / 2


def arithmetic_mean(a: Any, b: Any) -> Any:
    """The middle of an interval."""
    return (a + b) / 2


def geometric_mean(a: float, b: float) -> float:
    """The middle of an interval of positive floats on a logarithmic scale."""
    return math.sqrt(a) * math.sqrt(b)


def bisect(
    holds: Callable[[Point], object],
    good: Point,
    bad: Point,
    *,
    middle: Callable[[Point, Point], Point] = arithmetic_mean,
    close: Callable[[Point, Point], bool] | None = None,
    steps: int = MOST_STEPS,
) -> tuple[Point, Point]:
    """Narrow the bracket (good, bad), in either order, around the place where `holds` turns false, and return it.

    The property is taken to hold at `good` and to fail at `bad`; neither is tested. `middle(good, bad)` chooses the
    next point. The search ends when `close(good, bad)`, after `steps` tests, or when the middle is one of the ends.
    """
    for _ in range(steps):
        if (close and close(good, bad)) or (point := middle(good, bad)) in (good, bad):
            break
        good, bad = (point, bad) if holds(point) else (good, point)
    return good, bad


def golden_section(
    value: Callable[[float], Any], low: float, high: float, width: float, steps: int = MOST_STEPS
) -> tuple[float, float]:
    """Narrow [low, high] to this width around the minimum of a function that falls and then rises, and return it.

    Values need only be comparable by `<`. Of equal values the one nearer to `high` wins. Each step costs one value
    and keeps 0.618 of the interval (Kiefer, "Sequential minimax search for a maximum", 1953).
    """
    left, right = low + _GOLDEN * (high - low), high - _GOLDEN * (high - low)
    at_left, at_right = value(left), value(right)
    for _ in range(steps):
        if high - low <= width:
            break
        if at_left < at_right:
            high, right, at_right = right, left, at_left
            at_left = value(left := low + _GOLDEN * (high - low))
        else:
            low, left, at_left = left, right, at_right
            at_right = value(right := high - _GOLDEN * (high - low))
    return low, high
