"""Concrete functions and operators: linear ones, kinked ones, smooth ones and powers of |x|.

A *shape* is stationary at 0, where its value is 0. A `Member` is a shape that is moved to the solution and tilted. The
candidates include some outside the class that was typed: only the printed hypotheses decide which are run.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

SOLUTION_VALUE = 0.75  # not 0, so that a bound which forgets f* fails
EDGE = 1e-12  # a projected point may miss its box by rounding


class Linear:
    """The operator z -> M z. If M is symmetric it is the gradient of <z, M z>/2."""

    derivatives = 2

    def __init__(self, matrix):
        self.matrix = np.atleast_2d(matrix)
        self.nature = "" if self.matrix.any() else "support"  # with a tilt, of one point
        self.curvature = tuple(np.linalg.eigvalsh(self.matrix + self.matrix.T)[[0, -1]] / 2)

    def __repr__(self):
        return f"Linear({self.matrix.tolist()})"

    def value(self, z):
        return (z * self.gradient(z)).sum(-1, keepdims=True) / 2

    def gradient(self, z):
        return z @ self.matrix.T

    def hessian(self, z, v):
        return self.gradient(v)

    def prox(self, step, v):
        return v @ np.linalg.inv(np.eye(len(self.matrix)) + step * self.matrix).T

    def nearest_minimiser(self, z):
        return z - z @ (np.linalg.pinv(self.matrix) @ self.matrix).T


class Separable:
    """The sum of one scalar function over the coordinates."""

    derivatives, nature = 1, ""

    def value(self, z):
        return self.scalar(z).sum(-1, keepdims=True)

    def prox(self, step, v):
        """Bisect u + step * f'(u) = v. A convex f has the root between 0 and v."""
        low, high = np.minimum(v, 0), np.maximum(v, 0)
        for _ in range(55):
            middle = (low + high) / 2
            above = middle + step * self.gradient(middle) > v
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return low

    def nearest_minimiser(self, z):
        return 0 * z


@dataclass
class Kinked(Separable):
    """Piecewise quadratic, with curvature slopes[i] between knots[i - 1] and knots[i]. Huber's function is one."""

    knots: list
    slopes: list

    def __post_init__(self):
        self.curvature = min(self.slopes), max(self.slopes)
        self.pieces = list(zip(self.slopes, [-np.inf, *self.knots], [*self.knots, np.inf], strict=True))

    def ramps(self, z):
        for slope, left, right in self.pieces:
            inside = np.minimum(np.maximum(z, left), right)
            yield slope, inside - min(max(0, left), right), z - inside

    def scalar(self, z):
        return sum(slope * ramp * (ramp / 2 + beyond) for slope, ramp, beyond in self.ramps(z))

    def gradient(self, z):
        return sum(slope * ramp for slope, ramp, _ in self.ramps(z))

    def prox(self, step, v):
        """The inverse of a piecewise linear map is piecewise linear."""
        knots = np.array(self.knots, float)
        inverse = Kinked(list(knots + step * self.gradient(knots)), [1 / (1 + step * slope) for slope in self.slopes])
        return inverse.gradient(v)

    def nearest_minimiser(self, z):
        flat = [(left, right) for slope, left, right in self.pieces if slope == 0 and left <= 0 <= right]
        return np.clip(z, min([0, *(left for left, _ in flat)]), max([0, *(right for _, right in flat)]))


@dataclass
class LogCosh(Separable):
    """Infinitely smooth, with curvature `inner` at 0 and `outer` far away."""

    inner: float
    outer: float
    derivatives = 2

    def __post_init__(self):
        self.curvature = min(self.inner, self.outer), max(self.inner, self.outer)

    def scalar(self, z):
        return self.outer * z**2 / 2 + (self.inner - self.outer) * (np.logaddexp(z, -z) - np.log(2))

    def gradient(self, z):
        return self.outer * z + (self.inner - self.outer) * np.tanh(z)

    def hessian(self, z, v):
        return (self.inner - (self.inner - self.outer) * np.tanh(z) ** 2) * v


@dataclass
class Power(Separable):
    """size * d^exponent, with d the distance to [-flat, flat]. It goes on as a parabola from curvature `most`."""

    size: float
    exponent: float
    most: float = np.inf
    flat: float = 0.0

    def __post_init__(self):
        p = self.exponent
        self.curvature = 0.0, 2 * self.size if p == 2 else self.most if p > 2 else np.inf
        self.reach = (self.most / (self.size * p * (p - 1))) ** (1 / (p - 2)) if p > 2 else np.inf

    def parts(self, z):
        distance = np.maximum(abs(z) - self.flat, 0)
        near = np.minimum(distance, self.reach)
        bend = self.most if self.reach < np.inf else 0
        return near, distance - near, self.size * self.exponent * near ** (self.exponent - 1), bend

    def scalar(self, z):
        near, beyond, slope, bend = self.parts(z)
        return self.size * near**self.exponent + beyond * (slope + bend * beyond / 2)

    def gradient(self, z):
        _, beyond, slope, bend = self.parts(z)
        return np.sign(z) * (slope + bend * beyond)

    def nearest_minimiser(self, z):
        return np.clip(z, -self.flat, self.flat)


@dataclass
class Absolute(Separable):
    """weight * |z|_1 + bend * |z|^2/2, with the subgradient 0 at its kink."""

    weight: float
    bend: float
    derivatives = 0

    def __post_init__(self):
        self.curvature, self.nature = (self.bend, np.inf), "" if self.bend else "support"

    def scalar(self, z):
        return self.weight * abs(z) + self.bend * z**2 / 2

    def gradient(self, z):
        return self.weight * np.sign(z) + self.bend * z

    def prox(self, step, v):
        return np.sign(v) * np.maximum(abs(v) - step * self.weight, 0) / (1 + step * self.bend)


@dataclass
class Box(Separable):
    """The indicator of a box around 0."""

    low: object
    high: object
    derivatives, nature, curvature = 0, "indicator", (0.0, np.inf)

    def scalar(self, z):
        return np.where((z >= self.low - EDGE) & (z <= self.high + EDGE), 0.0, np.inf)

    def gradient(self, z):
        return 0 * z

    def prox(self, step, v):
        return np.clip(v, self.low, self.high)

    def nearest_minimiser(self, z):
        return self.prox(1, z)


class Member:
    """x -> shape(x - centre) + <tilt, x - centre> + a constant, or the operator that is its gradient.

    `level` is the height up to which the hypotheses are known to hold, and `escaped` marks the runs that went higher.
    """

    def __init__(self, shape, centre, tilt, is_operator):
        if isinstance(shape, Box):  # stay an indicator: put the centre on the face that has the tilt as its normal
            shape = Box(np.where(tilt < 0, 0, shape.low), np.where(tilt > 0, 0, shape.high))
        self.shape, self.centre, self.tilt, self.is_operator = shape, centre, tilt, is_operator
        self.level, self.escaped = np.inf, False

    def __repr__(self):
        return f"{self.shape} at {self.centre.tolist()} with the gradient {self.tilt.tolist()}"

    def visit(self, x):
        z = x - self.centre
        if self.level < np.inf and z.ndim == 3:
            self.escaped = self.escaped | (self.shape.value(z) > self.level).any(axis=(1, 2))
        return z

    def __call__(self, x):
        if self.is_operator:
            return self.gradient(x)
        z = self.visit(x)
        if isinstance(self.shape, Box):
            return self.shape.value(z)
        constant = SOLUTION_VALUE if self.centre.any() else 0.0  # a support function is centred at 0, and is 0 there
        return self.shape.value(z) + (z * self.tilt).sum(-1, keepdims=True) + constant

    def gradient(self, x):
        return self.shape.gradient(self.visit(x)) + self.tilt

    def hessian(self, x, v):
        return self.shape.hessian(self.visit(x), v)

    def prox(self, step, v):
        tilt = 0 if isinstance(self.shape, Box) else self.tilt
        x = self.centre + self.shape.prox(step, v - self.centre - step * tilt)
        self.visit(x)
        return x

    def distance(self, x):
        z = self.visit(x)
        return np.linalg.norm(z - self.shape.nearest_minimiser(z), axis=-1, keepdims=True)


@dataclass
class Candidates:
    """Where to look for the members of a class: its least and greatest slope, and its other extremes."""

    low: float
    high: float
    complex_slopes: tuple = ()  # of operators that turn the plane
    others: tuple = ()  # shapes that are extreme in the class, such as powers

    def linear(self, dimension, rng):
        """Linear shapes with extreme slopes, and some with slopes beyond the extremes or with a flat direction."""
        low, high = self.low, self.high
        if dimension == 1:
            return [Linear(slope) for slope in {low, high, low - abs(low) / 4 - 0.05, 1.25 * high, 0.0}]
        between = list(rng.uniform(low, high, dimension - 2))
        turn = np.linalg.qr(rng.normal(size=(dimension, dimension)))[0]
        shapes = [Linear(turn @ np.diag([low, high, *between]) @ turn.T)]
        shapes += [Linear(np.diag([0.0, slope, *between])) for slope in {low, high}]
        for slope in self.complex_slopes:
            for z in (slope, slope.conjugate(), slope + 0.25j * abs(slope)):
                shapes.append(Linear(block_diag([[z.real, -z.imag], [z.imag, z.real]], *between)))
        return shapes

    def nonlinear(self, dimension, rng):
        """Shapes that switch between the extreme slopes, and shapes without a gradient."""
        low, high = self.low, self.high
        if self.others and dimension == 1:
            return list(self.others)
        left, right = -rng.uniform(0.2, 1.5), rng.uniform(0.2, 1.5)
        return [
            Kinked([left, right], [low, high, low]),
            Kinked([left, right], [high, low, high]),
            Kinked([left, right], [high, 0.0, high]),
            Kinked([0.0], [low, high]),
            Kinked(sorted(rng.normal(size=4).tolist()), [high, low, high, low, high]),
            Kinked([right, 1.1 * right], [high, -high, high]),  # not convex, yet it pulls inward
            LogCosh(low, high),
            LogCosh(high, low),
            Absolute(right, max(low, 0.0)),
            Box(2 * left, 2 * right),
            *self.others,
        ]
