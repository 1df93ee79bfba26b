"""The value of any expression at one moment of a run. Vectors are arrays [path, coordinate]."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lyapcert.errors import ProblemError
from lyapcert.exact.scalars import to_float
from lyapcert.model.forms import ATOM, Form, Vector
from lyapcert.model.syntax import Call, Diffusion, Node, Symbol, Variable, walk
from lyapcert.model.system import System
from lyapcert.studies.functions import Array, Function
from lyapcert.studies.simulate.instance import Solution
from lyapcert.studies.simulate.noise import Gaussian, MiniBatch, Noise
from lyapcert.studies.simulate.trees import Closure, Equations, compiled


@dataclass(eq=False)
class Moment:
    """One time of a flow, or one reading of an iteration's equations. Values are computed when first asked for."""

    time: float
    weights: Array
    known: dict[Any, Any] = field(default_factory=dict)
    shifted: Callable[[int], Moment] = field(default=lambda steps: NotImplemented)
    """The moment of an iteration that many steps later."""


class Evaluator:
    """A flow's states are in `known` under (name, order), as are the iterates that an iteration starts from."""

    def __init__(
        self,
        system: System,
        functions: Mapping[str, Function],
        solution: Solution,
        noises: Mapping[str, Noise],
        paths: int,
        seed: int,
    ) -> None:
        self.system, self.functions, self.solution, self.noises = system, functions, solution, noises
        self.shape, self.random = (paths, len(solution.point)), np.random.default_rng(seed)
        self.discrete, self.params = system.problem.clock == "k", dict(system.problem.params)
        self.equations = Equations(system.problem)
        self.fixed = [solution.point, *(solution.gradients[name] for name in system.dynamics.oracles)]
        self.white = 0.0
        """What turns a standard normal vector into dB/dt."""
        self._closures: dict[Node, Closure] = {}
        self._draws: dict[str, Closure] = {}
        self._leaves = [self.closure(leaf) for leaf in self.equations.leaves]
        self._index = {name: index for index, name in enumerate(self.equations.orders)}

    def closure(self, node: Node) -> Closure:
        if node not in self._closures:
            self._closures[node] = compiled(node, self.params, self._leaf)
        return self._closures[node]

    def value(self, node: Node, at: Moment, offset: int = 0) -> Array:
        return self.closure(node)(at.shifted(offset) if offset else at)

    def at_rest(self, vector: Vector) -> Array:
        return sum((to_float(factor) * self.fixed[row] for row, factor in vector.items()), np.zeros(self.shape[1]))

    def variable(self, name: str, order: int, at: Moment) -> Array:
        newest = self.equations.orders[name].stop
        if self.discrete and order != newest:
            at, order = at.shifted(order - newest), newest
        if (name, order) not in at.known:
            index = self._index[name]
            terms = [at.weights[index, leaf] * self._leaves[leaf](at) for leaf in self.equations.needs[index]]
            at.known[name, order] = sum(terms[1:], terms[0]) if terms else np.zeros(self.shape)
        return at.known[name, order]

    def point(self, call: Call, at: Moment, offset: int = 0) -> Array:
        """Where the call samples its function."""
        return self.value(call if call.kind in ("prox", "resolvent") else call.arguments[0], at, offset)

    def _leaf(self, node: Node) -> Closure:
        match node:
            case Variable(role="noise"):
                draw = self._draws.setdefault(node.name, _once(self._noise(node.name)))
                return lambda at: draw(at.shifted(node.order - self.equations.noise_orders[node.name]))
            case Variable():
                return lambda at: self.variable(node.name, node.order, at)
            case Diffusion():
                return lambda at: self._diffusion(node, at)
            case Symbol(role="equilibrium"):
                rest = self.system.dynamics.rest.states.get(node.name)
                point = self.solution.point if rest is None else self.at_rest(rest)
                return lambda at: point
            case Symbol(role="optimum"):
                optimum = self._provided(node, "value")(self.solution.point)
                return lambda at: optimum
            case Call():
                if node not in self._closures:
                    self._closures[node] = _once(self._call(node))
                return self._closures[node]
        raise ProblemError("this cannot be simulated", node.place)

    def _provided(self, node: Call | Symbol, what: str) -> Callable[..., Array]:
        function = self.functions[node.name]
        if (found := getattr(function, what)) is None:
            cause = f"'{node.name}' is used through its {what}, and {function.name} has none"
            raise ProblemError(cause, node.place, "Choose another function.")
        return found

    def _call(self, node: Call) -> Closure:
        point, second = self.closure(node.arguments[0]), self.closure(node.arguments[-1])
        if node.kind == "value":
            value = self._provided(node, "value")
            return lambda at: np.asarray(value(point(at)))[..., None]
        if node.kind == "distance":
            return lambda at: ((point(at) - self.solution.point) ** 2).sum(-1, keepdims=True)
        if node.kind in ("hessian", "prox", "resolvent"):
            apply = self._provided(node, "hessian" if node.kind == "hessian" else "prox")
            return lambda at: apply(point(at), second(at))
        if not any(isinstance(part, Variable) for part in walk(node)) and not self.functions[node.name].gradient:
            return lambda at: self.solution.gradients[node.name]
        gradient = self._provided(node, "gradient")
        return lambda at: gradient(point(at))

    def _diffusion(self, node: Diffusion, at: Moment) -> Array:
        if node.brownian not in at.known:
            at.known[node.brownian] = self.white * self.random.standard_normal(self.shape)
        noise = self.noises.get(node.matrix or "")
        return (
            noise.scaled(at.known[node.brownian], at.time) if isinstance(noise, Gaussian) else at.known[node.brownian]
        )

    def _noise(self, name: str) -> Closure:
        noise = self.noises[name]
        if isinstance(noise, MiniBatch):
            call = next(node for node in walk(*self.system.problem.equations) if isinstance(node, Call))
            point, gradient = self.closure(call.arguments[0]), self.closure(call)
            return lambda at: noise.sampled_gradient(point(at), self.random) - gradient(at)
        return lambda at: noise.scaled(self.random.standard_normal(self.shape), at.time)

    def form(self, form: Form, at: Moment, time: float) -> Array:
        """A form in the system's rows and atoms, such as V, on each path."""
        dynamics, rows = self.system.dynamics, dict(enumerate(self.fixed))

        def row(index: int) -> Array:
            if index not in rows:
                # The node that made a row is a multiple of it, plus earlier rows.
                node, offset = dynamics.row_origins[index]
                if isinstance(node, Call) and node.kind == "distance":
                    return self.point(node, at, offset) - self.solution.point
                parts = dynamics.vector(node, offset)
                earlier = sum(to_float(x, time) * row(other) for other, x in parts.items() if other != index)
                rows[index] = (self.value(node, at, offset) - earlier) / to_float(parts[index], time)
            return rows[index]

        def atom(index: int) -> Any:
            if index in dynamics.fixed_atoms:
                name = dynamics.atoms[index].name.removesuffix("*")
                return self.closure(Symbol("optimum", name))(at) if index else 1.0
            call, offset = dynamics.atom_origins[index]
            point, value = self.point(call, at, offset), self._provided(call, "value")
            tangent = (point - self.solution.point) @ self.at_rest(dynamics.rest.gradients[call.name])
            return value(point) - value(self.solution.point) - tangent

        terms = (
            to_float(x, time) * (atom(j) if i == ATOM else (row(i) * row(j)).sum(-1)) for (i, j), x in form.items()
        )
        return sum(terms, np.zeros(self.shape[0]))


def _once(closure: Closure) -> Closure:
    def remembered(at: Moment) -> Any:
        if closure not in at.known:
            at.known[closure] = closure(at)
        return at.known[closure]

    return remembered
