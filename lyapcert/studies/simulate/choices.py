"""From what a user says of the functions, the noise and the starting point, to arrays and callables."""

from __future__ import annotations

import inspect
import math
import numbers
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from lyapcert.errors import ProblemError
from lyapcert.exact.linear import ZERO
from lyapcert.exact.scalars import to_float
from lyapcert.language import canonical_name, read_scalar
from lyapcert.model.basis import SOLUTION
from lyapcert.model.printing import show
from lyapcert.model.syntax import Call, Symbol, Variable, walk
from lyapcert.model.system import System
from lyapcert.studies import functions as shipped
from lyapcert.studies.functions import Array, Function
from lyapcert.studies.simulate.instance import completed
from lyapcert.studies.simulate.moments import Evaluator
from lyapcert.studies.simulate.noise import Gaussian, Noise, noise_of
from lyapcert.studies.simulate.runs import Initial
from lyapcert.studies.simulate.trees import Closure, compiled, number

MOST_DIMENSIONS = 2000


def whole(value: object, what: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ProblemError(f"{what} must be a whole number from {least} to {most}")
    return int(value)


def by_name(given: object, names: Collection[str], what: str) -> dict[str, Any]:
    """A lone value is for the first name."""
    if given is None:
        return {}
    if not names:
        raise ProblemError(f"the equations have no {what}", None, "Leave it out.")
    found = (
        {str(key): value for key, value in given.items()} if isinstance(given, Mapping) else {next(iter(names)): given}
    )
    found = {key if key in names or not key.isalpha() else canonical_name(key): value for key, value in found.items()}
    for name in found.keys() - set(names):
        raise ProblemError(f"the equations have no {what} '{name[:40]}'", None, f"They have {', '.join(names)}.")
    return found


def dimension(system: System, dim: object, functions: Mapping[str, Any], initial: object) -> int:
    """The one that the arguments agree on. If they leave it open, 10."""
    params = dict(system.problem.params)
    sizes = [] if dim is None else [dim]
    sizes += [round(number(params["dim"], params))] if "dim" in params else []
    vectors = [*(initial.values() if isinstance(initial, Mapping) else [initial])]
    for function in functions.values():
        if isinstance(function, Function):
            sizes += [function.dim] if function.dim else []
            vectors.append(function.minimiser)
    sizes += [len(vector) for vector in vectors if isinstance(vector, list | tuple) or getattr(vector, "shape", None)]
    if len({whole(size, "the dimension", 1, MOST_DIMENSIONS) for size in sizes}) > 1:
        raise ProblemError(f"the dimensions of dim, the function and the starting point disagree: {sizes}")
    return whole(sizes[0], "the dimension", 1, MOST_DIMENSIONS) if sizes else 10


def _constants(system: System, name: str) -> dict[str, float]:
    """The mu and L of the class, with a tenfold range where it has no upper end."""
    oracle = system.dynamics.oracles[name]
    low, high = oracle.quadratics or (oracle.low, oracle.high)
    mu = 0.0 if low is None else max(to_float(low), 0.0)
    return {"mu": mu, "L": to_float(high) if high else 10 * mu or 1.0}


def _default(system: System, name: str, dim: int) -> Function:
    """A member of the class, if its properties are built in."""
    oracle, constants = system.dynamics.oracles[name], _constants(system, name)
    assumed = {p.node.name: [to_float(value) for value in p.values] for p in oracle.properties}
    if "indicator" in assumed:
        return shipped.box()
    if "lojasiewicz" in assumed and assumed["lojasiewicz"][1] != 0.5:
        mu, q = assumed["lojasiewicz"]
        if oracle.high is not None:
            return shipped.quadratic(constants["L"], constants["L"], dim=dim)
        return shipped.power(1 / (1 - q), (mu * (1 - q)) ** (1 / (1 - q)))
    if "support" in assumed or (oracle.is_function and not oracle.single_valued and not constants["mu"]):
        return shipped.l1(0.1)
    if oracle.is_function or "cocoercive" in assumed:
        return shipped.quadratic(**constants, dim=dim)
    return shipped.rotation(**constants, dim=dim)


def _named(text: str, defaults: Mapping[str, float]) -> Function:
    """Text such as huber(radius=0.5). Constants that it leaves out are those of the class."""
    match = re.fullmatch(r"([\w-]+)\s*(?:\((.*)\))?", text.strip()[:500])
    if not match or not (maker := shipped.NAMED.get(match[1].replace("-", "_"))):
        raise ProblemError(f"there is no function '{text[:40]}'", None, f"Take {', '.join(shipped.NAMED)} or slowest.")
    names, given = list(inspect.signature(maker).parameters), {}
    settable = [name for name in names if name != "dim"]
    for position, argument in enumerate(filter(str.strip, (match[2] or "").split(","))):
        name, _, value = argument.rpartition("=")
        name = name.strip() or "".join(settable[position : position + 1])
        if name not in settable or name in given:
            raise ProblemError(f"{match[1]} takes {', '.join(settable)}, each at most once")
        node = read_scalar(value, "t")
        if any(isinstance(part, Symbol) for part in walk(node)):
            raise ProblemError(f"{name} of {match[1]} cannot depend on time", node.place)
        given[name] = number(node, {})
    return maker(**{name: value for name, value in defaults.items() if name in names} | given)


def functions_of(system: System, given: Mapping[str, Any], dim: int) -> dict[str, Function]:
    functions = {}
    for name, oracle in system.dynamics.oracles.items():
        match choice := given.get(name):
            case None:
                function = _default(system, name, dim)
            case str():
                function = _named(choice, {**_constants(system, name), "dim": dim})
            case Function():
                function = choice
            case (value, gradient) if callable(value) and callable(gradient):
                function = Function(value, gradient)
            case _ if callable(choice) and not oracle.is_function:
                function = Function(gradient=choice, name="your operator")
            case _:
                remedy = "Give a name such as 'huber', a pair (value, gradient), or a Function."
                raise ProblemError(f"a {type(choice).__name__} cannot stand for '{name}'", None, remedy)
        if oracle.is_function and not function.value:
            raise ProblemError(f"'{name}' is a function, and {function.name} has no value", None, "Choose another.")
        if not (function.gradient or function.prox):
            raise ProblemError(f"{function.name} needs a gradient or a prox")
        if function.minimiser is not None:
            function = replace(function, minimiser=_vector(function.minimiser, dim, "a minimiser"))
        functions[name] = completed(function, dim)
    return functions


def noises_of(system: System, given: object, functions: Mapping[str, Function], dim: int) -> dict[str, Noise]:
    """Unless it is given, each noise is Gaussian, with all the variance that is allowed at the solution."""
    problem, noises = system.problem, {}
    bounds = {p.subject: p for p in problem.assumptions if p.name in ("noise", "expected_smoothness")}
    chosen, calls = by_name(given, bounds, "noise"), {n for n in walk(*problem.equations) if isinstance(n, Call)}
    sampled = (
        functions[next(iter(calls)).name] if [c.kind for c in calls] == ["gradient"] and problem.clock == "k" else None
    )
    for name, bound in bounds.items():
        factor = 1 if bound.name == "noise" else 2
        variance = compiled(bound.arguments[-1], dict(problem.params))
        noises[name] = (
            noise_of(name, chosen[name], dim, sampled)
            if name in chosen
            else Gaussian(partial(_variance_at, variance, factor))
        )
    return noises


def _variance_at(variance: Closure, factor: int, time: float) -> float:
    return factor * variance(SimpleNamespace(time=time))


def _vector(given: object, dim: int, what: str) -> Array:
    try:
        vector = np.broadcast_to(np.asarray(given, dtype=float), (dim,))
    except (TypeError, ValueError):
        vector = np.array(math.nan)
    if not np.isfinite(vector).all():
        raise ProblemError(f"{what} must be one finite number, or {dim} of them")
    return vector


def initial_states(evaluator: Evaluator, given: object) -> Initial:
    """What is not given is at rest at the starting point, which by default is at distance 1 from the solution."""
    problem, equations, dim = evaluator.system.problem, evaluator.equations, evaluator.shape[1]
    labels = {show(Variable("state", *key), problem.clock): key for key in equations.states}
    moving = [name for name, orders in equations.orders.items() if orders]
    chosen = by_name(given, dict.fromkeys([*moving, *labels]), "state")
    chosen = {label: _vector(value, dim, f"the initial {label}") for label, value in chosen.items()}
    point = evaluator.solution.point + 1 / math.sqrt(dim)
    for function in evaluator.functions.values():
        if function.value and function.prox and not np.isfinite(function.value(point)):
            point = function.prox(point, 1.0)
    rests, states = evaluator.system.dynamics.rest.states, {}
    point = chosen.get(next((name for name in moving if rests[name] == {SOLUTION: 1}), ""), point)
    for label, (name, order) in labels.items():
        moved = evaluator.at_rest(rests[name]) + to_float(rests[name].get(SOLUTION, ZERO)) * (
            point - evaluator.solution.point
        )
        default = np.zeros(dim) if problem.clock == "t" and order else chosen.get(name, moved)
        states[name, order] = np.broadcast_to(chosen.get(label, default), evaluator.shape)
    return states
