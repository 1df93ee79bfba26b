"""Concrete functions and operators to simulate on. A point is the last axis of an array."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lyapcert.errors import ProblemError

Array = NDArray[Any]
Map = Callable[[Array], Array]

ROUNDING = 1e-12
"""The relative error that is forgiven in an eigenvalue, and in a point on the edge of a box."""
FLATTEST = 1e-4
"""Stands for the curvature 0 in a quadratic, as a share of L. A default run then ends before that mode has decayed."""
GREATEST_EXPONENT = 300
"""exp of more than about 700 overflows, and so would its square."""
MOST_DATA = 10**6
"""Samples times dimensions, of a logistic regression that is drawn."""


@dataclass(frozen=True, eq=False)
class Function:
    """A function, or an operator if it has no value. A constant that is None is not known.

    The constants are the best ones: `mu` is the least of <dg, dx>/|dx|^2, and `L` the greatest of |dg|/|dx|.
    """

    value: Callable[[Array], Any] | None = None
    gradient: Map | None = None
    _: KW_ONLY
    mu: float | None = None
    L: float | None = None
    minimiser: ArrayLike | None = None
    dim: int | None = None
    name: str = "your function"
    prox: Callable[[Array, float], Array] | None = None
    """(point, step) -> the proximal point or resolvent. Without it, that point is solved for."""
    hessian: Callable[[Array, Array], Array] | None = None
    """(point, direction) -> their product. Without it, gradients are differenced."""
    summands: int = 0
    summand_gradients: Callable[[Array, Array], Array] | None = None
    """Of a mean of functions: (points [n, dim], indices [n, batch]) -> gradients [n, batch, dim]."""
    vectorised: bool = False
    """Whether the callables take a stack of points at once."""


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise ProblemError(cause)


def _check_constants(mu: float, L: float) -> None:
    _require(0 <= mu <= L < math.inf and L > 0, f"this function needs 0 <= mu <= L < inf, not mu = {mu:g}, L = {L:g}")


def _table(numbers: ArrayLike, what: str) -> Array:
    """A matrix of floats, from what a user gave."""
    try:
        table = np.array(numbers, dtype=float)
    except (TypeError, ValueError):
        table = np.empty(0)
    _require(table.ndim == 2 and table.size and np.isfinite(table).all(), f"{what} must be a matrix of finite numbers")
    return table


def _squares(x: Array) -> Array:
    """|x|^2 at each point."""
    return np.einsum("...i,...i", x, x)


def linear(matrix: ArrayLike, centre: ArrayLike = 0.0) -> Function:
    """The operator matrix @ (x - centre)."""
    M, zero = _table(matrix, "a linear operator"), np.asarray(centre, dtype=float)
    _require(
        M.shape[0] == M.shape[1] and zero.shape in ((), (len(M),)), "the matrix must be square, and fit the centre"
    )
    return Function(
        gradient=lambda x: (x - zero) @ M.T,
        mu=float(np.linalg.eigvalsh(M + M.T)[0] / 2),
        L=float(np.linalg.norm(M, 2)),
        minimiser=zero,
        dim=len(M),
        name="a linear operator",
        prox=lambda x, step: zero + np.linalg.solve(np.eye(len(M)) + step * M, (x - zero).T).T,
        hessian=lambda x, direction: direction @ M.T,
        vectorised=True,
    )


def rotation(mu: float = 0.0, L: float = 1.0, dim: int = 2) -> Function:
    """mu x plus a quarter turn of each pair of coordinates: mu-strongly monotone, L-Lipschitz, and no gradient."""
    _check_constants(mu, L)
    turn, even = np.zeros((dim, dim)), np.arange(0, dim - 1, 2)
    turn[even, even + 1] = math.sqrt(L * L - mu * mu)
    return replace(linear(mu * np.eye(dim) + turn - turn.T), name=f"a rotation with mu = {mu:g}, L = {L:g}")


def quadratic_form(matrix: ArrayLike, centre: ArrayLike = 0.0) -> Function:
    """<e, matrix @ e>/2 with e = x - centre."""
    M = _table(matrix, "a quadratic form")
    _require(M.shape[0] == M.shape[1] and np.allclose(M, M.T), "the matrix of a quadratic form must be symmetric")
    operator, zero = linear(M, centre), np.asarray(centre, dtype=float)
    _require((operator.mu or 0) >= -ROUNDING * (operator.L or 0), "this quadratic has no minimiser")
    return replace(operator, value=lambda x: ((x - zero) @ M * (x - zero)).sum(-1) / 2, name="a quadratic")


def quadratic(mu: float = 0.0, L: float = 1.0, centre: float = 0.0, dim: int = 2) -> Function:
    """Curvatures in geometric progression from mu to L. With mu = 0 they start at L/10^4."""
    _check_constants(mu, L)
    curvatures = np.geomspace(mu or L * FLATTEST, L, dim)
    name = f"a quadratic with curvatures from {curvatures[0]:g} to {curvatures[-1]:g}"
    return replace(quadratic_form(np.diag(curvatures), centre), name=name)


def huber(mu: float = 0.0, L: float = 1.0, radius: float = 0.1) -> Function:
    """Curvature L within the radius, and mu along each ray beyond it."""
    _check_constants(mu, L)
    _require(0 < radius < math.inf, "the radius must be positive")

    def value(x: Array) -> Array:
        norm = np.sqrt(_squares(x))
        inner = np.minimum(norm, radius)
        return mu / 2 * norm**2 + (L - mu) * inner * (norm - inner / 2)

    def gradient(x: Array) -> Array:
        return x * (mu + (L - mu) * radius / np.maximum(np.sqrt(_squares(x)), radius))[..., None]

    def prox(x: Array, step: float) -> Array:
        norm = np.maximum(np.sqrt(_squares(x)), radius * (1 + step * L))[..., None]
        return x * (1 - step * (L - mu) * radius / norm) / (1 + step * mu)

    def hessian(x: Array, direction: Array) -> Array:
        norm = np.maximum(np.sqrt(_squares(x)), radius)[..., None]
        radial = (norm > radius) * x * (x * direction).sum(-1, keepdims=True) / norm**2
        return mu * direction + (L - mu) * radius / norm * (direction - radial)

    name = f"Huber's function with mu = {mu:g}, L = {L:g}, radius {radius:g}"
    return Function(value, gradient, mu=mu, L=L, minimiser=0.0, name=name, prox=prox, hessian=hessian, vectorised=True)


def log_sum_exp(mu: float = 0.0, L: float = 1.0) -> Function:
    """(L - mu) log of the mean of exp(x_i) and exp(-x_i), plus mu/2 |x|^2.

    Its curvature reaches L in dimension 1, and tends to L far along a diagonal otherwise.
    """
    _check_constants(mu, L)

    def value(x: Array) -> Array:
        # cosh(x) - 1 keeps its digits near the minimiser, and the shift keeps it finite far away.
        shift = np.maximum(abs(x).max(-1) - GREATEST_EXPONENT, 0)
        excess = 2 * np.sinh(np.maximum(abs(x) - shift[..., None], 0) / 2) ** 2
        return (L - mu) * (shift + np.log1p(excess.mean(-1))) + mu / 2 * _squares(x)

    def gradient(x: Array) -> Array:
        size = abs(x)
        weight, loss = np.exp(size - size.max(-1, keepdims=True)), np.expm1(-2 * size)
        return mu * x - (L - mu) * np.sign(x) * weight * loss / (weight * (2 + loss)).sum(-1, keepdims=True)

    name = f"log-sum-exp with mu = {mu:g}, L = {L:g}"
    return Function(value, gradient, mu=mu, L=L, minimiser=0.0, name=name, vectorised=True)


def power(p: float = 4.0, scale: float = 1.0, mu: float = 0.0) -> Function:
    """scale |x|^p + mu/2 |x|^2, for p > 1."""
    _require(1 < p < math.inf and scale > 0 and mu >= 0, "a power needs p > 1, scale > 0 and mu >= 0")

    def gradient(x: Array) -> Array:
        return x * (mu + scale * p * np.maximum(_squares(x), np.finfo(float).tiny) ** (p / 2 - 1))[..., None]

    return Function(
        lambda x: scale * _squares(x) ** (p / 2) + mu / 2 * _squares(x),
        gradient,
        mu=mu + 2 * scale * (p == 2),
        L=mu + 2 * scale if p == 2 else math.inf,
        minimiser=0.0,
        name=f"{scale:g} |x|^{p:g}".removeprefix("1 ") + (f" + {mu / 2:g} |x|^2" if mu else ""),
        vectorised=True,
    )


def logistic_regression(features: ArrayLike, labels: ArrayLike, mu: float = 0.0) -> Function:
    """The mean of log(1 + exp(-label <row, x>)) plus mu/2 |x|^2. Labels are -1 and 1, or 0 and 1."""
    from scipy.special import expit

    rows, signs = _table(features, "the features"), np.asarray(labels)
    _require(signs.shape == (len(rows),) and np.isin(signs, (-1, 0, 1)).all(), "each row needs a label: 1, or -1 or 0")
    _require(0 <= mu < math.inf, "mu cannot be negative")
    rows = rows * np.where(signs > 0, 1.0, -1.0)[:, None]

    def summand_gradients(x: Array, indices: Array) -> Array:
        batch = rows[indices]
        return mu * x[:, None] - batch * expit(-batch @ x[..., None])

    return Function(
        lambda x: np.logaddexp(0, -x @ rows.T).mean(-1) + mu / 2 * _squares(x),
        lambda x: mu * x - expit(-x @ rows.T) @ rows / len(rows),
        mu=mu,
        L=mu + float(np.linalg.norm(rows, 2)) ** 2 / (4 * len(rows)),
        dim=rows.shape[1],
        name=f"a logistic regression on {len(rows)} samples",
        summands=len(rows),
        summand_gradients=summand_gradients,
        vectorised=True,
    )


def logistic(mu: float = 0.0, L: float = 1.0, samples: int = 200, seed: int = 0, dim: int = 2) -> Function:
    """A logistic regression on Gaussian features with noisy labels, scaled to be L-smooth."""
    _check_constants(mu, L)
    _require(
        1 <= samples <= MOST_DATA // dim and seed >= 0, "samples * dim must be in 1..10^6, and the seed not negative"
    )
    random = np.random.default_rng(int(seed))
    rows = random.standard_normal((int(samples), dim))
    labels = np.sign(rows.sum(-1) / math.sqrt(dim) + random.standard_normal(len(rows)))
    return logistic_regression(rows * 2 * math.sqrt((L - mu) * len(rows)) / np.linalg.norm(rows, 2), labels, mu)


def box(low: float = -1.0, high: float = 1.0) -> Function:
    """The indicator of the points with every coordinate in [low, high]."""
    _require(low <= high, "a box needs low <= high")
    return Function(
        lambda x: np.where(np.isclose(x, np.clip(x, low, high), ROUNDING, ROUNDING).all(-1), 0.0, math.inf),
        mu=0.0,
        L=math.inf,
        minimiser=min(max(0.0, low), high),
        name=f"the indicator of [{low:g}, {high:g}] in each coordinate",
        prox=lambda x, step: np.clip(x, low, high),
        vectorised=True,
    )


def l1(weight: float = 1.0, mu: float = 0.0) -> Function:
    """weight times the sum of |x_i|, plus mu/2 |x|^2."""
    _require(0 < weight < math.inf and mu >= 0, "the l1 norm needs weight > 0 and mu >= 0")
    return Function(
        lambda x: weight * abs(x).sum(-1) + mu / 2 * _squares(x),
        mu=mu,
        L=math.inf,
        minimiser=0.0,
        name=f"{weight:g} |x|_1" + (f" + {mu / 2:g} |x|^2" if mu else ""),
        prox=lambda x, step: (x - np.clip(x, -step * weight, step * weight)) / (1 + step * mu),
        vectorised=True,
    )


NAMED: dict[str, Callable[..., Function]] = {
    maker.__name__: maker for maker in (quadratic, huber, log_sum_exp, power, logistic, rotation, box, l1)
}
"""Those that numbers alone describe, and so can be asked for in text."""
