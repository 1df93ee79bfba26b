"""Cycles and spirals of dynamics with one gradient: orbits z^k, or exp(z t), in the complex plane.

The dynamics fixes the gradient c x that the orbit needs at its points x. With the values level |x|^2, the interpolation
inequality between two of them depends only on their quotient, and bounds the level from one side.
Cycles are the case |z| = 1 (Goujaud, Taylor and Dieuleveut, 2023).
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from lyapcert.exact.scalars import to_float
from lyapcert.sdp.backends import Array
from lyapcert.tightness.slow_functions.functions import Limit, Spiral, as_complex, as_points
from lyapcert.tightness.slow_functions.lure import Loop
from lyapcert.tightness.slow_functions.membership import admits_at, curvatures_of, is_custom

_LONGEST_CYCLE, _SCANNED_STEPS, _MOST_STEPS, _ZOOMS = 48, 48, 100_000, 9
_STEPS_A_TURN = 2048
_STEEP = 1e6
"""How many times the inverse step stands in for an unbounded curvature."""


class _Orbits:
    """Of an iteration. An orbit is named by its z, which a rate and an angle give."""

    least_room = 1e-9

    def __init__(self, loop: Loop, low: float, high: float | None) -> None:
        self.loop, [self.key] = loop, loop.driving()
        motion = loop.table(loop.motion)
        self.free, self.push = motion[:, : loop.size], motion[:, self.key]
        self.point = loop.table([loop.input(self.key).argument])[0, : loop.size]
        self.low, self.high = low, high or low + _STEEP / abs(self.push).max()

    def states(self, z: Array) -> Array:
        """Those of the orbit whose gradient is 1."""
        return np.linalg.solve(z[..., None, None] * np.eye(self.loop.size) - self.free, self.push[:, None] + 0j)[..., 0]

    def levels(self, z: Array, later: Array) -> tuple[Array, Array, Array]:
        """The slopes, and the least and greatest level that the point 1 allows with each later point."""
        slopes = 1 / (self.states(z) @ self.point)
        slope = slopes[..., None]
        bend = (self.low / 2 + abs(slope - self.low) ** 2 / (2 * (self.high - self.low))) * abs(1 - later) ** 2
        # On a cycle the values are equal, so these inequalities hold or fail outright.
        shrink = np.maximum(1 - abs(later) ** 2, 1e-12)
        least = (((slope * later).conjugate() * (1 - later)).real + bend) / shrink
        return slopes, least, ((slope.conjugate() * (1 - later)).real - bend) / shrink

    def orbit(self, rates: Array, angles: Array) -> Array:
        return np.sqrt(1 - rates) * np.exp(1j * angles)

    def angles(self, rate: float) -> tuple[Array, float]:
        """Those that are scanned, and their spacing. Near a cycle only a narrow window may be open."""
        return np.append(np.pi * np.arange(1, 32) / 32, 2 * np.pi / np.arange(3, _LONGEST_CYCLE)), np.pi / 32

    def room(self, z: Array, steps: int = _SCANNED_STEPS) -> tuple[Array, Array, Array]:
        """How amply the inequalities hold with the solution and this many later points; the slope; and a level."""
        later = np.cumprod(np.broadcast_to(z[..., None], (*z.shape, steps + 1)), axis=-1)
        later[..., -1] = 0
        slopes, least, most = self.levels(z, later)
        low, high = least.max(axis=-1), most.min(axis=-1)
        return (high - low) / (abs(high) + abs(low)), slopes, (low + high) / 2

    def function(self, z: complex, rate: float, steps: int = 0) -> Spiral | None:
        """Checked at every step until the orbit has come round or died down."""
        if (steps := steps or math.ceil(80 / -math.log1p(-rate))) > _MOST_STEPS:
            return None
        room, slope, level = self.room(np.array(z), steps)
        return Spiral(z, complex(slope), float(level), self.low, self.high, steps) if room > 0 else None

    def limits(self, slower_than: float) -> Iterator[Limit | None]:
        for period in range(3, _LONGEST_CYCLE + 1) if self.loop.discrete else ():
            z = complex(np.exp(2j * np.pi / period))
            yield self._limit(z, 0.0, self.function(z, 0.0, period - 1), f"which has a cycle of {period} points")
        rates, (angles, width) = np.linspace(0, slower_than, 26)[1:-1], self.angles(slower_than)
        step, found = rates[0], []
        for _ in range(_ZOOMS):
            room, _, _ = self.room(orbits := self.orbit(rates[:, None], angles))
            if not (feasible := np.flatnonzero(room.max(axis=1) > self.least_room)).size:
                break
            row, column = feasible[0], room[feasible[0]].argmax()
            found.append((complex(orbits[row, column]), float(rates[row])))
            angles, rates = angles[column] + width * np.linspace(-1, 1, 17), rates[row] - step * np.linspace(2, 0, 13)
            rates, step, width = rates[rates > 0], step / 6, width / 3
        for z, rate in reversed(found):
            yield self._limit(z, rate, self.function(z, rate), "along a spiral")

    def _limit(self, z: complex, rate: float, function: Spiral | None, orbit: str) -> Limit | None:
        loop = self.loop
        [(name, oracle)] = loop.oracles.items()
        if function is None or not admits_at(oracle, function, as_points(function.ratio ** np.arange(3))):
            return None
        mode = np.zeros(loop.width, complex)
        mode[: loop.size] = states = self.states(np.array(z)) * function.slope
        for key, one in enumerate(loop.inputs, loop.size):
            mode[key] = as_complex(function.gradient(as_points(loop.table([one.argument])[0] @ mode)))
        values = {atom: function.value(as_points(loop.table([x])[0] @ mode)) for atom, (_, x) in loop.atoms.items()}
        if not loop.read([loop.system.measure], loop.table(loop.rows) @ mode, values.__getitem__)[0] > 0:
            return None
        functions, decay = {name: function}, loop.system.clock.constant_decay
        description = f"{loop.formulas(functions)}, {orbit}"
        return Limit(
            rate, decay, "exact" if loop.discrete else "measured", description, functions, loop.start(states, 2)
        )


class _FlowOrbits(_Orbits):
    """The angle is the logarithm of the frequency. The level is forced, as the derivative of f along the orbit.

    The inequalities keep the orbit out of a disc that touches it, so a turn and a half tell all. They are sampled.
    """

    least_room = 1e-4

    def orbit(self, rates: Array, angles: Array) -> Array:
        return -rates / 2 + 1j * np.exp(angles)

    def angles(self, rate: float) -> tuple[Array, float]:
        return math.log(rate) + np.arange(-16, 48) / 4, 0.25

    def room(self, z: Array, steps: int = _SCANNED_STEPS) -> tuple[Array, Array, Array]:
        span = np.minimum(3 * np.pi / z.imag, -20 / z.real)
        later = np.exp((z * span)[..., None] * np.linspace(1e-3, 1, steps))
        later[..., -1] = 0
        # The disc is met first where the orbit has just come round.
        later[..., -2] = np.exp(2 * np.pi * z / z.imag)
        slopes, least, most = self.levels(z, later)
        level = (slopes.conjugate() * z).real / (2 * z.real)
        slack = np.minimum(level[..., None] - least, most - level[..., None])
        return (slack * (1 - abs(later) ** 2) / abs(1 - later) ** 2).min(axis=-1) / abs(slopes), slopes, level

    def function(self, z: complex, rate: float, steps: int = 0) -> Spiral | None:
        room, slope, level = self.room(np.array(z), 16 * _STEPS_A_TURN)
        ratio = complex(np.exp(z * 2 * np.pi / (abs(z) * _STEPS_A_TURN)))
        return Spiral(ratio, complex(slope), float(level), self.low, self.high, 2 * _STEPS_A_TURN) if room > 0 else None


def spirals(loop: Loop, slower_than: float) -> Iterator[Limit]:
    [oracle, *others], system, driving = loop.oracles.values(), loop.system, loop.driving()
    if system.varying or others or not oracle.is_function or is_custom(oracle) or loop.size < 2 or len(driving) != 1:
        return
    explicit = all(max(one.argument, default=0) < key for key, one in enumerate(loop.inputs, loop.size))
    # Only a noise that is bounded by a constant can be switched off on every function.
    silent = all(p.node.name != "expected_smoothness" for known in system.dynamics.properties.values() for p in known)
    if not (explicit and silent and loop.input(driving[0]).is_gradient and (ends := curvatures_of(oracle))):
        return
    low, high = max(to_float(ends[0] or 0), 0.0), ends[1] and to_float(ends[1])
    if max(loop.input(driving[0]).argument) < loop.size and (high is None or high > low):
        yield from filter(None, (_Orbits if loop.discrete else _FlowOrbits)(loop, low, high).limits(slower_than))
