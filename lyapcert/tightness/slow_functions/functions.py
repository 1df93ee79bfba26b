"""A limit, and the functions that it can name. Points are the last axis of an array, and the solution is 0."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lyapcert.model.decays import DecayName
from lyapcert.sdp.backends import Array


def as_complex(x: Array) -> Array:
    x = np.asarray(x, float)
    return x[..., 0] + 1j * x[..., 1]


def as_points(z: Array, dim: int = 2) -> Array:
    return np.stack([np.real(z), np.imag(z)], axis=-1)[..., :dim]


@dataclass(frozen=True)
class Linear:
    """slope * x, the gradient of slope |x|^2/2. An operator on the plane may add `turn` times a quarter turn of x."""

    slope: float
    turn: float = 0.0

    def value(self, x: Array) -> Array:
        return self.slope * np.square(x).sum(axis=-1) / 2

    def gradient(self, x: Array) -> Array:
        return _times(complex(self.slope, self.turn), x)

    def hessian(self, x: Array, direction: Array) -> Array:
        return self.gradient(direction)

    def prox(self, x: Array, step: float) -> Array:
        return _times(1 / (1 + step * complex(self.slope, self.turn)), x)

    def formula(self, name: str, is_function: bool) -> str:
        if is_function:
            return f"{name}(x) = {_factor(self.slope)}|x|^2/2" if self.slope else f"{name}(x) = 0"
        turn = f" {'-' if self.turn < 0 else '+'} {_factor(abs(self.turn))}Jx (J a quarter turn)" if self.turn else ""
        return f"{name}(x) = {_factor(self.slope)}x{turn}"


def _factor(number: float) -> str:
    return "" if number == 1 else f"{number:.6g} "


def _times(factor: complex, x: Array) -> Array:
    return as_points(factor * as_complex(x)) if factor.imag else factor.real * np.asarray(x, float)


@dataclass(frozen=True)
class Power:
    """slope x^2/2 + weight |x|^exponent on the line. Beyond the radius the power keeps the curvature it has there."""

    slope: float
    weight: float
    exponent: float
    radius: float = math.inf

    def _power(self, x: Array) -> tuple[Array, Array]:
        p, inside = self.exponent, np.minimum(abs(x), self.radius)
        beyond = abs(x) - inside
        bend = p * (p - 1) * self.radius ** (p - 2) * beyond if math.isfinite(self.radius) else beyond
        slope = p * inside ** (p - 1)
        return inside**p + (slope + bend / 2) * beyond, np.sign(x) * (slope + bend)

    def value(self, x: Array) -> Array:
        x = np.asarray(x, float)
        return (self.slope * x * x / 2 + self.weight * self._power(x)[0]).sum(axis=-1)

    def gradient(self, x: Array) -> Array:
        x = np.asarray(x, float)
        return self.slope * x + self.weight * self._power(x)[1]

    def formula(self, name: str, is_function: bool) -> str:
        quadratic = f"{_factor(self.slope)}x^2/2 + " if self.slope else ""
        near = f" for |x| <= {self.radius:.6g}" if math.isfinite(self.radius) else ""
        return f"{name}(x) = {quadratic}{_factor(self.weight)}|x|^{self.exponent:.6g}{near}"


@dataclass(frozen=True)
class Spiral:
    """On the plane, with curvature in [low, high]. At x = ratio^k the gradient is slope x and the value level |x|^2.

    Less low |x|^2/2, it is the convex hull of the parabolas of the greatest curvature that touch it at those points
    (Taylor, Hendrickx and Glineur, 2017). `reach` points on either side of x take part.
    """

    ratio: complex
    slope: complex
    level: float
    low: float
    high: float
    reach: int

    def _hull(self, x: complex) -> tuple[float, complex]:
        if not x:
            return 0.0, 0j
        nearest = round(math.log(abs(x)) / math.log(abs(self.ratio))) if abs(self.ratio) < 1 - 1e-12 else 0
        unit, width, excess = self.ratio**nearest, self.high - self.low, self.slope - self.low
        points = np.append(self.ratio ** np.arange(-self.reach, self.reach + 1), 0)
        floors = (self.level - self.low / 2 - abs(excess) ** 2 / (2 * width)) / width * abs(points) ** 2
        value, gradient = _least_mixture(x / unit - points * (1 - excess / width), floors)
        return width * value * abs(unit) ** 2, width * gradient * unit

    def value(self, x: Array) -> Array:
        z = as_complex(x)
        return np.vectorize(self._hull, "dD")(z)[0] + self.low * abs(z) ** 2 / 2

    def gradient(self, x: Array) -> Array:
        z = as_complex(x)
        return as_points(np.vectorize(self._hull, "dD")(z)[1] + self.low * z)

    def formula(self, name: str, is_function: bool) -> str:
        return (
            f"a function on the complex plane that interpolates grad {name}(x) = ({self.slope:.6g}) x"
            f" at the powers x of {self.ratio:.6g}"
        )


def _least_mixture(offsets: Array, floors: Array) -> tuple[float, complex]:
    """The least |w.offsets|^2/2 + w.floors over weights w in the simplex, and w.offsets there, by active sets."""
    active, weights = [int((abs(offsets) ** 2 / 2 + floors).argmin())], np.ones(1)
    for _ in range(200):
        mixture = weights @ offsets[active]
        prices = (offsets * mixture.conjugate()).real + floors
        gains = weights @ prices[active] - prices - 1e-14 * (abs(offsets) * abs(mixture) + abs(floors))
        if gains[entering := int(gains.argmax())] <= 0 or entering in active:
            break
        active, weights = [*active, entering], np.append(weights, 0.0)
        while len(active) > 1:
            edges = as_points(offsets[active[1:]] - offsets[active[0]])
            pull = edges @ as_points(weights @ offsets[active]) + floors[active[1:]] - floors[active[0]]
            # The ridge makes a flat direction a long step, which the simplex then cuts short.
            step = -np.linalg.solve(edges @ edges.T + 1e-15 * np.diag(np.square(edges).sum(1) + 1e-300), pull)
            step = np.append(-step.sum(), step)
            room = np.where(step < 0, weights / np.maximum(-step, 1e-300), np.inf)
            weights = weights + min(1.0, room.min()) * step
            if room.min() >= 1:
                break
            del active[int(room.argmin())]
            weights = np.delete(weights, room.argmin())
    least = complex(weights @ offsets[active])
    return abs(least) ** 2 / 2 + float(weights @ floors[active]), least


SlowFunction = Linear | Power | Spiral


@dataclass(frozen=True, eq=False)
class Limit:
    """Functions of the class, and a start, on which the measure decays at this rate. No theorem has a higher one."""

    rate: float
    """0 if the measure does not decay in this way at all."""
    decay: DecayName
    kind: Literal["exact", "asymptotic", "measured"]
    """Exact: at every time. Asymptotic: as time grows. Measured: the orbit's membership of the class was sampled."""
    description: str
    functions: Mapping[str, SlowFunction]
    start: Mapping[str, Array]
    """For each state, the rows x(0), x'(0), ..., or its first iterates from the oldest on."""
    noisy: bool = False
    """Whether the noise takes part, at its greatest variance. Otherwise it is switched off."""
    horizon: float | None = None
    """If not None, the slow function depends on the time at which the measure is read, and this is that time."""

    late: bool = False
    """The iterates are those at a late step, since an early, long step can land on the minimiser."""
    clock: str = "t"

    @property
    def dim(self) -> int:
        return next(iter(self.start.values())).shape[-1]

    def __str__(self) -> str:
        def initial(name: str, order: int, point: Array) -> str:
            listed = ", ".join(f"{x if abs(x) > 1e-14 * abs(point).max() else 0:.6g}" for x in point)
            label = (
                f"{name}[{('k', f'k+{order}')[order > 0] if self.late else order}]"
                if self.clock == "k"
                else name + "'" * order
            )
            return f"{label} = {listed if self.dim == 1 else f'({listed})'}"

        start = ", ".join(initial(name, *row) for name, rows in self.start.items() for row in enumerate(rows))
        start += " at a late k" if self.late else ""
        return f"The {self.kind} {self.decay} rate is {self.rate:.6g} on {self.description}, from {start}."
