"""Seeded random problems of every kind that the search meets, with L/mu up to 1e6."""

import math
import random
from collections.abc import Callable
from typing import Any

Arguments = dict[str, Any]

SMOOTH = "f: strongly_convex(mu), smooth(L)"
DISTANCE = "|x - x*|^2"
MOMENTUM = "x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*grad f(x[k] + c*(x[k] - x[k-1]))"
NOISY_MOMENTUM = "x[k+1] = x[k] + b*(x[k] - x[k-1]) - a*(grad f(x[k] + c*(x[k] - x[k-1])) + e[k])"


class Draws(random.Random):
    """Numbers of three digits, as a user might type them."""

    def between(self, low: float, high: float) -> float:
        return float(f"{self.uniform(low, high):.3g}")

    def scale(self, low: float, high: float) -> float:
        """Uniform in its logarithm."""
        return float(f"{math.exp(self.uniform(math.log(low), math.log(high))):.3g}")

    def curvatures(self, greatest_ratio: float = 1e6) -> tuple[float, float]:
        """mu and L. Half of the ratios are below 100, where most users are."""
        mu = self.choice([1.0, 1.0, self.scale(1e-3, 1e3)])
        return mu, float(f"{mu * self.scale(1.5, self.choice([min(100, greatest_ratio), greatest_ratio])):.3g}")


def _problem(dynamics: str, assume: str, measure: str | None = None, **params: Any) -> Arguments:
    values = {name: f"{value:.3g}" if isinstance(value, float) else value for name, value in params.items()}
    return {"dynamics": dynamics, "assume": assume, "measure": measure, "params": values}


def flow(draw: Draws) -> Arguments:
    mu, L = draw.curvatures()
    b, c = draw.scale(0.2, 6) * mu**0.5, draw.scale(0.05, 2) / L**0.5
    assume = draw.choice([SMOOTH, SMOOTH, "f: pl(mu), smooth(L)", "f: restricted_secant(mu), smooth(L)"])
    return draw.choice(
        [
            _problem("x'' + b*x' + grad f(x) = 0", "f: strongly_convex(mu)", mu=mu, b=b),
            _problem("x'' + b*x' + grad f(x) = 0", assume, mu=mu, L=L, b=b),
            _problem("x'' + b*x' + grad f(x + c*x') = 0", SMOOTH, mu=mu, L=L, b=b, c=c),
            _problem("x'' + b*x' + c*hess f(x)*x' + grad f(x) = 0", assume, mu=mu, L=L, b=b, c=c),
            _problem("x' = -grad f(z); z' = b*(x - z)", SMOOTH, DISTANCE, mu=mu, L=L, b=draw.scale(0.5, 9) * L),
            _problem("x''' + 3*b*x'' + 3*b^2*x' + b*grad f(x + x'/b) = 0", SMOOTH, DISTANCE, mu=mu, L=L, b=L**0.5),
        ]
    )


def _momentum_parameters(draw: Draws, greatest_ratio: float) -> dict[str, Any]:
    mu, L = draw.curvatures(greatest_ratio)
    b = f"1 - {min(1.0, draw.scale(0.7, 8) * (mu / L) ** 0.5):.3g}"
    c = draw.choice(["b", "b", "0", f"{draw.between(0.3, 1)}*b"])
    return {"mu": mu, "L": L, "a": draw.between(0.2, 1.3) / L * ((mu / L) ** 0.5 if c == "0" else 1), "b": b, "c": c}


def momentum(draw: Draws) -> Arguments:
    return _problem(MOMENTUM, SMOOTH, draw.choice([None, DISTANCE]), **_momentum_parameters(draw, 1e6))


def named(draw: Draws) -> Arguments:
    """Methods whose steps the catalogue gives as formulas in mu and L."""
    names = "gradient-descent heavy-ball nesterov-momentum nesterov-constant-step triple-momentum proximal-gradient"
    mu, L = draw.curvatures()
    return {"dynamics": draw.choice(names.split()), "params": {"mu": mu, "L": L}}


def operator(draw: Draws) -> Arguments:
    mu, L = draw.curvatures()
    lipschitz, a = "A: strongly_monotone(mu), lipschitz(L)", draw.between(0.1, 0.49) / L
    return draw.choice(
        [
            _problem("x[k+1] = x[k] - a*A(x[k])", lipschitz, mu=mu, L=L, a=3 * a * mu / L),
            _problem("x[k+1] = x[k] - a*A(x[k] - a*A(x[k]))", lipschitz, mu=mu, L=L, a=1.9 * a),
            _problem("x[k+1] = x[k] - 2*a*A(x[k]) + a*A(x[k-1])", lipschitz, mu=mu, L=L, a=a),
            _problem("x[k+1] = x[k] - a*A(2*x[k] - x[k-1])", lipschitz, mu=mu, L=L, a=0.8 * a),
            _problem("x[k+1] = x[k] - a*A(x[k])", "A: strongly_monotone(mu), cocoercive(1/L)", mu=mu, L=L, a=4 * a),
            _problem("x'' + b*x' + A(x) = 0", lipschitz, mu=mu, L=L, b=draw.scale(1.1, 4) * L / mu**0.5),
        ]
    )


def splitting(draw: Draws) -> Arguments:
    mu, L = draw.curvatures()
    step, relax, short = draw.scale(0.1, 10) / (mu * L) ** 0.5, draw.between(0.5, 1.9), draw.between(0.2, 1.0) / L
    resolvents = "u[k] = resolvent(a*B, x[k]); w[k] = resolvent(a*A, 2*u[k] - x[k]); x[k+1] = x[k] + r*(w[k] - u[k])"
    proxes = "u[k] = prox(a*f, x[k]); w[k] = prox(a*g, 2*u[k] - x[k]); x[k+1] = x[k] + r*(w[k] - u[k])"
    three = "u[k] = prox(a*g, x[k]); w[k] = prox(a*h, 2*u[k] - x[k] - a*grad f(u[k])); x[k+1] = x[k] + w[k] - u[k]"
    inertial = "y[k] = x[k] + b*(x[k] - x[k-1]); x[k+1] = prox(a*g, y[k] - a*grad f(y[k]))"
    composite, common = f"{SMOOTH}; g: convex", {"mu": mu, "L": L}
    return draw.choice(
        [
            _problem(resolvents, "A: monotone, lipschitz(L); B: strongly_monotone(mu)", a=step, r=relax, **common),
            _problem(resolvents, "A: cocoercive(1/L); B: strongly_monotone(mu)", a=step, r=relax, **common),
            _problem(proxes, composite, a=step, r=relax, **common),
            _problem(three, f"{composite}, smooth(L); h: convex", a=short, **common),
            _problem(inertial, composite, DISTANCE, a=short, b=draw.between(0, 0.95), **common),
        ]
    )


def noise(draw: Draws) -> Arguments:
    mu, L = draw.curvatures(1e4)
    a, b, noisy = draw.scale(1e-3, 1) / L, draw.scale(0.3, 5) * mu**0.5, f"{SMOOTH}; e: noise(1)"
    sgd, diffusing = "x[k+1] = x[k] - a*(grad f(x[k]) + e[k])", f"{SMOOTH}; S: noise(1)"
    return draw.choice(
        [
            _problem(sgd, noisy, draw.choice([None, DISTANCE]), mu=mu, L=L, a=a),
            _problem(sgd, "f: pl(mu), smooth(L); e: noise(1)", mu=mu, L=L, a=a),
            _problem(NOISY_MOMENTUM, noisy, DISTANCE, **_momentum_parameters(draw, 1e3)),
            _problem("dx = v*dt; dv = -(b*v + grad f(x))*dt + S*dB", diffusing, mu=mu, L=L, b=b),
        ]
    )


def memory(draw: Draws) -> Arguments:
    return _problem(MOMENTUM, SMOOTH, DISTANCE, **_momentum_parameters(draw, 1e3)) | {"memory": draw.choice([1, 1, 2])}


def decaying(draw: Draws) -> Arguments:
    r, p = draw.between(0.5, 6), draw.between(0.55, 0.95)
    fast = "y[k] = x[k] + k/(k + r)*(x[k] - x[k-1]); x[k+1] = y[k] - a*grad f(y[k])"
    return draw.choice(
        [
            _problem("x'' + r/t*x' + grad f(x) = 0", draw.choice(["f: convex", "f: strongly_convex(1)"]), r=r),
            _problem("x' = -r*(t + 1)^(-p)*grad f(x)", draw.choice(["f: convex", "f: strongly_convex(1)"]), r=r, p=p),
            _problem("dx = -(t + 1)^(-p)*(grad f(x)*dt - S*dB)", "f: convex, smooth(1); S: noise(1)", p=p),
            _problem(fast, "f: convex, smooth(1)", r=r + 1, a=p),
        ]
    )


KINDS: dict[Callable[[Draws], Arguments], int] = {
    flow: 70, momentum: 60, named: 40, operator: 60, splitting: 60, noise: 40, memory: 15, decaying: 15,
}  # fmt: skip
"""Each kind of problem, and how many of it are drawn."""


def random_problems(seed: int = 0) -> dict[str, Arguments]:
    """The arguments of `certify`, by names such as "flow/3". A problem depends only on its name and the seed."""
    names = {f"{kind.__name__}/{index}": kind for kind, count in KINDS.items() for index in range(count)}
    return {name: kind(Draws(f"{name} {seed}")) for name, kind in names.items()}
