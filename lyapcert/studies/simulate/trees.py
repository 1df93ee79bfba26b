"""Expression trees as closures on arrays. A number is a float, or has a last axis of length one."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
from flint import fmpq_mat

from lyapcert.errors import ProblemError
from lyapcert.exact.algebraic.numbers import nth_real_root
from lyapcert.exact.rounding import from_float
from lyapcert.exact.scalars import to_float
from lyapcert.model.syntax import Node, Number, Operation, Problem, Symbol, Variable, walk
from lyapcert.studies.functions import Array

Closure = Callable[[Any], Any]
"""Takes a moment, which has a `time` and whatever the leaves read."""

_ORDINARY_TIME = 1234.56789
_OPERATORS: dict[str, Callable[..., Any]] = {
    "sum": operator.add,
    "product": operator.mul,
    "quotient": np.divide,
    "power": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "inner": lambda left, right: np.sum(np.atleast_1d(left * right), axis=-1, keepdims=True),
}


def _no_leaf(node: Node) -> Closure:
    raise ProblemError("a number is needed here", node.place)


def compiled(node: Node, params: Mapping[str, Node | float], leaf: Callable[[Node], Closure] = _no_leaf) -> Closure:
    """Whatever depends on neither time nor a leaf is computed here, once."""
    known: dict[str, float | Closure] = {}

    def build(node: Node | float) -> float | Closure:
        if not isinstance(node, Node):
            return node
        match node:
            case Number():
                return math.inf if node.value is None else to_float(node.value)
            case Symbol(role="dt"):
                return 1.0
            case Symbol(role="clock"):
                return lambda at: at.time
            case Symbol(role="parameter"):
                if node.name not in known:
                    known[node.name] = build(params[node.name])
                return known[node.name]
            case Operation():
                parts: list[Any] = [build(operand) for operand in node.operands]
                if node.operator == "root":
                    return to_float(nth_real_root([_whole(x) for x in node.operands[:-1]], int(parts[-1])))
                if node.operator == "negation":
                    return combined(operator.mul, -1.0, parts[0])
                return reduce(lambda left, right: combined(_OPERATORS[node.operator], left, right), parts)
        return leaf(node)

    def combined(apply: Callable[..., Any], left: Any, right: Any) -> float | Closure:
        if callable(left):
            return (lambda at: apply(left(at), right(at))) if callable(right) else lambda at: apply(left(at), right)
        return (lambda at: apply(left, right(at))) if callable(right) else np.asarray(apply(left, right)).item()

    def _whole(node: Node) -> int:
        """Coefficients of a polynomial may be too long for a float."""
        match node:
            case Number() if node.value is not None:
                return int(node.value.p)
            case Operation(operator="negation"):
                return -_whole(node.operands[0])
        return round(compiled(node, params)(None))

    built = build(node)
    return built if callable(built) else lambda at: built


def number(node: Node, params: Mapping[str, Node], time: Any = 0.0) -> Any:
    return compiled(node, params)(SimpleNamespace(time=time))


def _outermost(node: Node) -> list[Node]:
    if isinstance(node, Operation):
        return [leaf for operand in node.operands for leaf in _outermost(operand)]
    return [] if isinstance(node, Number | Symbol) else [key_of(node)]


def key_of(node: Node) -> Node:
    """The dx of an SDE is x' dt, and dt counts as 1."""
    return Variable("state", node.name, node.order) if isinstance(node, Variable) and node.role != "noise" else node


class Equations:
    """Each variable's highest derivative or newest iterate, as a combination of the other vectors in the equations."""

    def __init__(self, problem: Problem) -> None:
        self.orders: dict[str, range] = {}
        self.noise_orders: dict[str, int] = {}
        for node in walk(*problem.equations):
            if isinstance(node, Variable) and node.role == "noise":
                self.noise_orders[node.name] = node.order
            elif isinstance(node, Variable):
                seen = self.orders.get(node.name, range(node.order, node.order))
                lowest = 0 if problem.clock == "t" else min(seen.start, node.order)
                self.orders[node.name] = range(lowest, max(seen.stop, node.order))
        self.states = [(name, order) for name, orders in self.orders.items() for order in orders]
        unknowns: list[Node] = [Variable("state", name, orders.stop) for name, orders in self.orders.items()]
        sides = [side for equation in problem.equations for side in (equation.left, equation.right)]
        self.leaves = list(dict.fromkeys(leaf for side in sides for leaf in _outermost(side) if leaf not in unknowns))
        # With a unit vector for each leaf, an equation evaluates to its own coefficients.
        units = dict(zip(unknowns + self.leaves, np.eye(len(unknowns) + len(self.leaves)), strict=True))
        self._width, params = len(units), dict(problem.params)
        self._sides = [compiled(side, params, lambda node: lambda at: units[key_of(node)]) for side in sides]
        self.needs = self._needs()
        """For each unknown, the leaves on which it depends."""
        early, late = self._coefficients(np.array([_ORDINARY_TIME, math.pi * _ORDINARY_TIME]))
        self._constant = self._solved(early) if np.array_equal(early, late) else None

    def _coefficients(self, times: Array) -> Array:
        at, table = SimpleNamespace(time=times[:, None]), np.empty((len(times), len(self.orders), self._width))
        for index, (left, right) in enumerate(zip(self._sides[::2], self._sides[1::2], strict=True)):
            table[:, index] = left(at) - right(at)
        return table

    def _solved(self, table: Array) -> Array:
        return -np.linalg.solve(table[..., : len(self.orders)], table[..., len(self.orders) :])

    def _needs(self) -> list[list[int]]:
        """An exact inverse keeps rounding from making y depend on grad f(y)."""
        table, count = self._coefficients(np.array([_ORDINARY_TIME]))[0], len(self.orders)
        if not np.isfinite(table).all():
            raise ProblemError("the coefficients of the equations are beyond the range of floating point")
        exact = fmpq_mat(count, count, [from_float(float(x)) for x in table[:, :count].flat]).inv()
        inverse = np.array([to_float(x) for x in exact.entries()]).reshape(count, count)
        matters = abs(inverse @ table[:, count:]) > 1e-13 * (abs(inverse) @ abs(table[:, count:]))
        return [np.flatnonzero(row).tolist() for row in matters]

    def weights(self, times: Array) -> Array:
        """[time, unknown, leaf]; not finite where the equations are singular."""
        if self._constant is not None:
            return np.broadcast_to(self._constant, (len(times), *self._constant.shape))
        table = self._coefficients(np.asarray(times, dtype=float))
        table[np.linalg.det(table[..., : len(self.orders)]) == 0] = math.nan
        return self._solved(table)
