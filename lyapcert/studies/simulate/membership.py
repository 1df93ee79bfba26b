"""Evidence that a concrete function, or a noise, is outside a theorem's class. Finding none proves nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lyapcert.exact.scalars import to_float
from lyapcert.model.printing import show
from lyapcert.model.syntax import Assumption, Call, CustomClass, Node, Symbol, Variable, walk
from lyapcert.studies.functions import Array
from lyapcert.studies.simulate.moments import Evaluator, Moment
from lyapcert.studies.simulate.trees import Closure, compiled, number

_SLACK = 1e-7
_PATHS_LOOKED_AT = 4


@dataclass(frozen=True)
class _Points:
    x: Array
    g: Array
    F: Array
    """The value less that at the solution; zero for an operator."""

    def __sub__(self, other: _Points) -> _Points:
        return _Points(self.x - other.x, self.g - other.g, self.F - other.F)


def _dot(left: Array, right: Array) -> Array:
    return (left * right).sum(-1)


# Each gives a lesser and a greater side, from the differences between two points or from the solution.
_Sides = Callable[..., tuple[Any, Any]]


def _monotone(d: _Points, mu: float = 0.0) -> tuple[Array, Array]:
    return mu * _dot(d.x, d.x), _dot(d.g, d.x)


def _lipschitz(d: _Points, L: float) -> tuple[Array, Array]:
    return _dot(d.g, d.g), L * L * _dot(d.x, d.x)


_BETWEEN: dict[str, _Sides] = {
    **dict.fromkeys(("convex", "monotone", "indicator", "support", "strongly_convex", "strongly_monotone"), _monotone),
    "smooth": _lipschitz,
    "lipschitz": _lipschitz,
    "weakly_convex": lambda d, rho: _monotone(d, -rho),
    "cocoercive": lambda d, c: (c * _dot(d.g, d.g), _dot(d.g, d.x)),
}
_ABOUT_SOLUTION: dict[str, _Sides] = {
    "quasi_strongly_convex": lambda d, mu: (d.F + mu / 2 * _dot(d.x, d.x), _dot(d.g, d.x)),
    "restricted_secant": _monotone,
    "quasar_convex": lambda d, c: (c * d.F, _dot(d.g, d.x)),
    "star_convex": lambda d: (d.F, _dot(d.g, d.x)),
    "quadratic_growth": lambda d, mu: (mu / 2 * _dot(d.x, d.x), d.F),
    "pl": lambda d, mu: (2 * mu * d.F, _dot(d.g, d.g)),
    "lojasiewicz": lambda d, mu, q: (mu * mu * abs(d.F) ** (2 * q), _dot(d.g, d.g)),
    "weak_minty": lambda d, rho: (-rho * _dot(d.g, d.g), _dot(d.g, d.x)),
}


def _exceeds(lesser: Any, greater: Any, scale: Any = 0.0) -> bool:
    """By more than rounding. `scale` is the size of the numbers whose differences went into the two sides."""
    return bool(np.any(lesser - greater > _SLACK * (abs(lesser) + abs(greater)) + 1e-11 * scale))


class Witness:
    """Notes the points that a run visits, and then holds them and the known constants against the assumptions."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.problem = evaluator, evaluator.system.problem
        self.calls = list(dict.fromkeys(node for node in walk(*self.problem.equations) if isinstance(node, Call)))
        self.times: list[float] = []
        self.visited: dict[Call, list[tuple[Array, Array]]] = {call: [] for call in self.calls}

    def note(self, at: Moment) -> None:
        self.times.append(at.time)
        for call, visits in self.visited.items():
            point = self.evaluator.point(call, at)[:_PATHS_LOOKED_AT].copy()
            if call.kind in ("prox", "resolvent"):
                argument, step = (self.evaluator.value(node, at) for node in call.arguments)
                visits.append((point, (argument[:_PATHS_LOOKED_AT] - point) / step))
            elif gradient := self.evaluator.functions[call.name].gradient:
                visits.append((point, gradient(point)))

    def objections(self) -> Iterator[str]:
        for name, function in self.evaluator.functions.items():
            oracle = self.evaluator.system.dynamics.oracles[name]
            # An eigenvalue is known only to within rounding of the greatest.
            scale = 1e-4 * function.L if function.L and math.isfinite(function.L) else 0.0
            if None not in (function.mu, oracle.low) and _exceeds(to_float(oracle.low), function.mu, scale):
                yield f"{name} has mu = {function.mu:.6g}, and the theorem needs at least {to_float(oracle.low):.6g}"
            if None not in (function.L, oracle.high) and _exceeds(min(function.L or 0, 1e300), to_float(oracle.high)):
                yield f"{name} has L = {function.L:.6g}, and the theorem needs at most {to_float(oracle.high):.6g}"
        for assumption in self.problem.assumptions:
            sides = self._of_noise if assumption.subject in self.evaluator.noises else self._of_function
            if any(_exceeds(*pair) for pair in sides(assumption)):
                yield f"{assumption.subject} does not satisfy {show(assumption, self.problem.clock)}"

    def _points(self, name: str, probed: bool) -> tuple[_Points, _Points]:
        """The solution, and the points visited. A function with known constants is also probed near and far."""
        function, solution = self.evaluator.functions[name], self.evaluator.solution
        pairs = [pair for call in self.calls if call.name == name for pair in self.visited[call]]
        if probed and function.gradient and function.mu is not None:
            directions = np.random.default_rng(0).standard_normal((8, len(solution.point)))
            directions[:2] = 0
            directions[0, 0] = directions[1, -1] = 1
            pairs = [*pairs, *((x := solution.point + r * directions, function.gradient(x)) for r in (0.01, 1, 30))]
        x, g = (np.concatenate(part) for part in zip(*pairs, strict=True))
        gap = function.value(x) - function.value(solution.point) if function.value else np.zeros(len(x))
        return _Points(solution.point[None], solution.gradients[name][None], np.zeros(1)), _Points(x, g, gap)

    def _of_function(self, assumption: Assumption) -> Iterator[tuple[Any, ...]]:
        values = [number(argument, self.evaluator.params) for argument in assumption.arguments]
        solution, points = self._points(assumption.subject, probed=assumption.name != "lojasiewicz")
        neighbours = _Points(*(np.roll(part, 1, axis=0) for part in (points.x, points.g, points.F)))
        for custom in self.problem.classes:
            if custom.name == assumption.name:
                for x, y in ((points, neighbours), (points, solution), (solution, points)):
                    yield from self._of_custom(custom, assumption, {"x": x, "y": y}, solution)
                return
        if (sides := _BETWEEN.get(assumption.name) or _ABOUT_SOLUTION.get(assumption.name)) is None:
            return
        sizes = self._sizes(assumption.subject)
        scale = sum(abs(side) for side in sides(sizes, *values))
        for other in (solution, neighbours) if assumption.name in _BETWEEN else (solution,):
            yield *sides(points - other, *values), scale
        if assumption.name in ("indicator", "support"):
            gap = _dot(points.g, points.x) - _dot(solution.g, solution.x) if assumption.name == "support" else 0
            yield abs(points.F - gap), 0, scale

    def _sizes(self, name: str) -> _Points:
        """The greatest point, gradient and value of the run."""
        solution, value = self.evaluator.solution, self.evaluator.functions[name].value
        visits = [pair for visits in self.visited.values() for pair in visits]
        x, g = (np.linalg.norm(np.concatenate(part), axis=-1).max() for part in zip(*visits, strict=True))
        x += np.linalg.norm(solution.point)
        return _Points(np.array([x]), np.array([g]), np.array(x * g + (abs(value(solution.point)) if value else 0)))

    def _of_custom(
        self, custom: CustomClass, assumption: Assumption, named: dict[str, _Points], solution: _Points
    ) -> Iterator[tuple[Any, ...]]:
        constants = {
            name: number(argument, self.evaluator.params)
            for name, argument in zip(custom.parameters, assumption.arguments, strict=True)
        }

        def leaf(node: Node) -> Closure:
            if isinstance(node, Symbol) and node.role == "optimum":
                return lambda at: 0.0
            where = node.arguments[0] if isinstance(node, Call) else node
            points = named[where.name] if isinstance(where, Variable) else solution
            if isinstance(node, Call):
                return lambda at: points.F[:, None] if node.kind == "value" else points.g
            return lambda at: points.x

        for relation in custom.inequalities:
            left, right = (compiled(side, constants, leaf)(None) for side in (relation.left, relation.right))
            scale = np.max(abs(left) + abs(right))
            yield left, right, scale
            if relation.sign == "=":
                yield right, left, scale

    def _of_noise(self, assumption: Assumption) -> Iterator[tuple[Any, ...]]:
        noise, call = self.evaluator.noises[assumption.subject], self.calls[0]
        function = self.evaluator.functions[call.name]
        for time, (x, g) in zip(self.times, self.visited[call], strict=True):
            values = [number(argument, self.evaluator.params, time) for argument in assumption.arguments]
            if assumption.name == "noise":
                yield noise.variance(x, time), values[0]
            elif function.value:
                gap = function.value(x) - function.value(self.evaluator.solution.point)
                yield noise.variance(x, time) + _dot(g, g), 4 * values[0] * gap + 2 * values[1]
