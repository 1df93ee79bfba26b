"""Cycles and spirals of dynamics with one gradient: the orbits z^k, or exp(z t), in the complex plane.

The dynamics fixes the gradient slope * x that such an orbit needs at its points x. Give them the values level |x|^2.
The interpolation inequality between two points then depends only on their quotient, and bounds the level from one
side. If some level meets all the bounds, a function of the class has that orbit. Cycles are the case |z| = 1
(Goujaud, Taylor and Dieuleveut, "Provable non-accelerations of the heavy-ball method", 2023).
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal

import numpy as np

from lyapcert.exact.linear import ZERO
from lyapcert.exact.scalars import to_float
from lyapcert.model.forms import Vector
from lyapcert.sdp.backends import Array
from lyapcert.tightness.membership import is_member_at
from lyapcert.tightness.slow_functions.functions import as_complex, as_points
from lyapcert.tightness.slow_functions.interpolant import SpiralInterpolant
from lyapcert.tightness.slow_functions.lure import LureSystem
from lyapcert.tightness.slow_functions.solution import SlowSolution

UNBOUNDED = 1e6
"""How many times the inverse step stands in for an unbounded curvature."""
SCANNED_POINTS = 48
"""The later points of an orbit that the scan looks at. The orbit that is chosen is then checked at all that matter."""
SCANNED_RATES, ZOOMED_RATES, ZOOMED_ANGLES, ZOOMS = 24, 13, 17, 9
"""Each zoom divides the spacing of the rates by 6 and the range of the angles by 3. Nine leave 2e-8 of the rate."""
LONGEST_CYCLE = 48
DIED_DOWN = 80
"""After |x|^2 has fallen by exp(-80), the points of an orbit are the solution to all digits."""
MOST_POINTS = 100_000
"""An orbit that needs more to die down is not checked, and so not used."""
ON_THE_CIRCLE = 1e-12
"""Stands for 1 - |z|^2 on a cycle. The values are equal there, so an inequality holds or fails for every level."""
POINTS_A_TURN = 2048
"""A flow's function is interpolated at this many points of each turn, and checked at 16 times as many."""
TEST_POINTS = np.exp((2.4j - 0.1) * np.arange(12))
"""They turn by the golden angle, so that no cycle or spiral passes through them all."""


def spirals(lure: LureSystem, slower_than: float) -> Iterator[SlowSolution]:
    """Orbits below the given rate, the slowest first, where one explicit gradient drives constant dynamics."""
    [oracle, *others], driving = lure.oracles.values(), lure.driving
    if lure.system.varying or others or not oracle.is_function or lure.size < 2 or len(driving) != 1:
        return
    call = lure.inputs[driving[0]]
    is_explicit = all(max(other.argument, default=0) < signal for signal, other in lure.inputs.items())
    # A user's class may hold two quadratics, and yet not all functions whose curvature lies between theirs.
    if not (is_explicit and call.is_gradient and call.argument == lure.in_states(call.argument) and oracle.quadratics):
        return
    least, greatest = oracle.quadratics
    low, high = max(to_float(least or ZERO), 0.0), None if greatest is None else to_float(greatest)
    if high is None or high > low:
        orbits = _DiscreteOrbits if lure.clock.step else _ContinuousOrbits
        yield from orbits(lure, low, high).solutions(slower_than)


class _Orbits(ABC):
    """The orbits of one dynamics in the functions with curvature in [low, high]. A rate and an angle give an orbit."""

    kind: Literal["exact", "measured"]
    least_slack: float
    """An orbit with less slack in the scan is unlikely to pass the full check."""

    def __init__(self, lure: LureSystem, low: float, high: float | None) -> None:
        self.lure, [gradient] = lure, lure.driving
        drift = lure.matrix(lure.drift)
        self.free, self.push = drift[:, : lure.size] + lure.clock.step * np.eye(lure.size), drift[:, gradient]
        self.point = lure.matrix([lure.inputs[gradient].argument])[0, : lure.size]
        self.low, self.high = low, high or low + UNBOUNDED / abs(self.push).max()

    @abstractmethod
    def orbit(self, rates: Array, angles: Array) -> Array:
        """The z at which |x|^2 has this rate."""

    @abstractmethod
    def angles(self, rate: float) -> tuple[Array, float]:
        """Those that are scanned first, and their spacing."""

    @abstractmethod
    def slack(self, z: Array, points: int = SCANNED_POINTS) -> tuple[Array, Array, Array]:
        """By what share the inequalities hold with the solution and this many later points; the slope; and a level."""

    @abstractmethod
    def function(self, z: complex, rate: float) -> SpiralInterpolant | None:
        """The function that has this orbit, if the orbit passes the full check."""

    def states(self, z: Array) -> Array:
        """The states on the orbit, at the moment when the gradient is 1. They solve z states = free states + push."""
        return np.linalg.solve(z[..., None, None] * np.eye(self.lure.size) - self.free, self.push[:, None] + 0j)[..., 0]

    def level_bounds(self, z: Array, later: Array) -> tuple[Array, Array, Array]:
        """The slope, and the least and the greatest level that interpolation allows between 1 and each later point."""
        slopes = 1 / (self.states(z) @ self.point)
        slope = slopes[..., None]
        curved = (self.low / 2 + abs(slope - self.low) ** 2 / (2 * (self.high - self.low))) * abs(1 - later) ** 2
        fall = np.maximum(1 - abs(later) ** 2, ON_THE_CIRCLE)
        least = (((slope * later).conjugate() * (1 - later)).real + curved) / fall
        return slopes, least, ((slope.conjugate() * (1 - later)).real - curved) / fall

    def solutions(self, slower_than: float) -> Iterator[SlowSolution]:
        """Scan a grid of rates and angles, and zoom in on the least rate that some angle allows."""
        rates, (angles, width) = np.linspace(0, slower_than, SCANNED_RATES + 2)[1:-1], self.angles(slower_than)
        spacing, found = rates[0], []
        for _ in range(ZOOMS):
            slack, _, _ = self.slack(orbits := self.orbit(rates[:, None], angles))
            if not (feasible := np.flatnonzero(slack.max(axis=1) > self.least_slack)).size:
                break
            row, column = feasible[0], slack[feasible[0]].argmax()
            found.append((complex(orbits[row, column]), float(rates[row])))
            angles = angles[column] + width * np.linspace(-1, 1, ZOOMED_ANGLES)
            rates = rates[row] - spacing * np.linspace(2, 0, ZOOMED_RATES)
            rates, spacing, width = rates[rates > 0], spacing * 2 / (ZOOMED_RATES - 1), width / 3
        for z, rate in reversed(found):
            yield from self.solution(z, rate, self.function(z, rate), "The solution is a spiral.")

    def solution(
        self, z: complex, rate: float, function: SpiralInterpolant | None, remark: str
    ) -> Iterator[SlowSolution]:
        """The orbit through the point 1, if the measure sees it and the noise may vanish on it."""
        lure, system = self.lure, self.lure.system
        [(name, oracle)] = lure.oracles.items()
        # The function is built to have its curvature. A class may ask for more, also away from the orbit.
        if function is None or not (oracle.interpolates() or is_member_at(oracle, function, as_points(TEST_POINTS))):
            return
        signals = np.zeros(lure.width, complex)
        signals[: lure.size] = states = self.states(np.array(z)) * function.slope

        def point(vector: Vector) -> Array:
            return as_points(lure.matrix([vector])[0] @ signals)

        for signal, call in lure.inputs.items():
            signals[signal] = as_complex(function.gradient(point(call.argument)))
        rows = lure.matrix(lure.rows) @ signals
        values = {atom: function.value(point(vector)) for atom, (_, vector) in lure.values.items()}
        needs_noise = any(lure.evaluate(fact.form, rows, values) < 0 for fact in system.dynamics.noise_facts())
        if lure.evaluate(system.measure, rows, values) > 0 and not needs_noise:
            decay, start = lure.clock.constant_decay, lure.start(states, 2)
            yield SlowSolution(rate, decay, self.kind, {name: function}, start, system, remark=remark)


class _DiscreteOrbits(_Orbits):
    """z = sqrt(1 - rate) exp(i angle). Every point of the orbit is checked, until it has come round or died down."""

    kind, least_slack = "exact", 1e-9
    even_angles = 32

    def orbit(self, rates: Array, angles: Array) -> Array:
        return np.sqrt(1 - rates) * np.exp(1j * angles)

    def angles(self, rate: float) -> tuple[Array, float]:
        # Near a cycle only a narrow window may be open, so the angles of cycles are added.
        spacing = np.pi / self.even_angles
        return np.append(spacing * np.arange(1, self.even_angles), 2 * np.pi / np.arange(3, LONGEST_CYCLE)), spacing

    def slack(self, z: Array, points: int = SCANNED_POINTS) -> tuple[Array, Array, Array]:
        later = np.cumprod(np.broadcast_to(z[..., None], (*z.shape, points + 1)), axis=-1)
        later[..., -1] = 0
        slopes, least, greatest = self.level_bounds(z, later)
        low, high = least.max(axis=-1), greatest.min(axis=-1)
        return (high - low) / (abs(high) + abs(low)), slopes, (low + high) / 2

    def function(self, z: complex, rate: float) -> SpiralInterpolant | None:
        points = math.ceil(DIED_DOWN / -math.log1p(-rate))
        return self._interpolant(z, points) if points <= MOST_POINTS else None

    def _interpolant(self, z: complex, points: int) -> SpiralInterpolant | None:
        slack, slope, level = self.slack(np.array(z), points)
        return SpiralInterpolant(z, complex(slope), float(level), self.low, self.high, points) if slack > 0 else None

    def solutions(self, slower_than: float) -> Iterator[SlowSolution]:
        for period in range(3, LONGEST_CYCLE + 1):
            z = complex(np.exp(2j * np.pi / period))
            remark = f"The solution is a cycle of {period} points."
            yield from self.solution(z, 0.0, self._interpolant(z, period - 1), remark)
        yield from super().solutions(slower_than)


class _ContinuousOrbits(_Orbits):
    """z = -rate/2 + i exp(angle). The level is forced, since the value changes along the orbit as the gradient says.

    The inequalities keep the orbit out of a disc that touches it at 1, so a turn and a half tell all. They are sampled.
    """

    kind, least_slack = "measured", 1e-4
    log_frequencies = np.arange(-16, 48) / 4
    """Relative to the rate: from 1/50 to 100,000 times it."""
    nearest_point = 1e-3
    """As a share of the stretch that is checked. Nearer points would lose their differences to rounding."""

    def orbit(self, rates: Array, angles: Array) -> Array:
        return -rates / 2 + 1j * np.exp(angles)

    def angles(self, rate: float) -> tuple[Array, float]:
        return math.log(rate) + self.log_frequencies, self.log_frequencies[1] - self.log_frequencies[0]

    def slack(self, z: Array, points: int = SCANNED_POINTS) -> tuple[Array, Array, Array]:
        duration = np.minimum(3 * np.pi / z.imag, DIED_DOWN / (-4 * z.real))
        later = np.exp((z * duration)[..., None] * np.linspace(self.nearest_point, 1, points))
        # The last two are the point where the orbit has just come round, which meets the disc first, and the solution.
        later[..., -2], later[..., -1] = np.exp(2 * np.pi * z / z.imag), 0
        slopes, least, greatest = self.level_bounds(z, later)
        level = (slopes.conjugate() * z).real / (2 * z.real)
        slack = np.minimum(level[..., None] - least, greatest - level[..., None])
        return (slack * (1 - abs(later) ** 2) / abs(1 - later) ** 2).min(axis=-1) / abs(slopes), slopes, level

    def function(self, z: complex, rate: float) -> SpiralInterpolant | None:
        slack, slope, level = self.slack(np.array(z), 16 * POINTS_A_TURN)
        if not slack > 0:
            return None
        ratio = complex(np.exp(z * 2 * np.pi / (abs(z) * POINTS_A_TURN)))
        return SpiralInterpolant(ratio, complex(slope), float(level), self.low, self.high, 2 * POINTS_A_TURN)
