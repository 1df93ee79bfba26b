"""The options of a simulation, and the checks that turn what a user gave into numbers."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lyapcert.errors import ProblemError
from lyapcert.language import canonical_name
from lyapcert.studies.functions import Array

MOST_DIMENSIONS = 2000
MOST_STEPS = 1_000_000
MOST_COORDINATES = 2_000_000
"""Of all paths together."""
HUGE = 1e100
"""A state beyond this has diverged. Its square, and a measure, are still finite."""


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `simulate` that shape the run. None leaves the choice to the simulation.

    Attributes:
        function: text such as "huber(radius=0.5)" or "slowest", a pair (value, gradient), or a `Function`. With
            several functions, a mapping by name. By default, a member of the class.
        initial: the starting point, or a mapping such as {"x": [1, 0], "x'": 0}. What it leaves out follows the
            initial conditions, or is at rest.
        dim: the dimension, where nothing else tells it. 10 by default.
        noise: a total variance, a matrix or "batch(8)", or a mapping by name. By default, all that is assumed.
        begin, until: the first and the last time or count. By default, from the typed start or else the theorem's.
        steps: the least number of steps of an SDE, or the most that the integrator of a flow may take.
        paths, seed: of a run with noise.
    """

    function: Any = None
    initial: Any = None
    dim: int | None = None
    noise: Any = None
    begin: float | None = None
    until: float | None = None
    steps: int | None = None
    paths: int | None = None
    seed: int = 0


def whole(value: object, what: str, least: int, most: int) -> int:
    """The value, which must be a whole number in this range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ProblemError(f"{what} must be a whole number from {least} to {most}")
    return int(value)


def moment_in_time(value: Any, what: str, step: int) -> float:
    """The value, which must be a time of a clock with this step."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not abs(float(value)) < HUGE:
        raise ProblemError(f"{what} must be a finite number")
    if step and float(value) % step:
        raise ProblemError(f"{what} must be a whole number in an iteration")
    return float(value)


def vector(given: object, dim: int, what: str) -> Array:
    """A point, from its coordinates or from one number for all of them."""
    try:
        point = np.broadcast_to(np.asarray(given, dtype=float), (dim,))
    except (TypeError, ValueError):
        point = np.array(math.nan)
    if not np.isfinite(point).all():
        raise ProblemError(f"{what} must be one finite number, or {dim} of them")
    return point


def by_name(given: object, names: Collection[str], what: str) -> dict[str, Any]:
    """A mapping whose keys are among the names, in any spelling. A lone value is for the first name."""
    if given is None:
        return {}
    if not names:
        raise ProblemError(f"the equations have no {what}", None, "Leave it out.")
    if not isinstance(given, Mapping):
        return {next(iter(names)): given}
    found = {}
    for key, value in given.items():
        name = str(key) if str(key) in names or not str(key).isalpha() else canonical_name(str(key))
        if name not in names:
            raise ProblemError(f"the equations have no {what} '{name[:40]}'", None, f"They have {', '.join(names)}.")
        found[name] = value
    return found
