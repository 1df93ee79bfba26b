"""Carries SymPy functions of time, such as beta(t), through the reader, which knows only formulas.

Each function is handed over as the formula t^placeholder, where the placeholder is a new parameter. The reader thus
sees that it depends on time, and in an iteration turns b[k+1] into (k + 1)^placeholder. In the problem that comes
back, each such power is replaced by a name that stands for the function at that time.
"""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import sympy

from lyapcert.errors import ProblemError
from lyapcert.model.syntax import Node, Operation, Problem, Symbol, walk
from lyapcert.studies.symbolic.conversion import Expression, tree_to_sympy

_OF_THE_CLOCK = 'Write it as in sympy.Function("beta")(sympy.Symbol("t")), and keep parameters outside it.'


class Placeholders:
    """The functions in the values of one problem's parameters."""

    def __init__(self) -> None:
        self.functions: dict[str, Expression] = {}
        """By the name of the placeholder."""

    def hidden(self, value: Any) -> Any:
        """A parameter's value with a formula in the place of each function. Only a SymPy value can hold one."""
        if not isinstance(value, sympy.Expr) or not value.free_symbols or value.is_Symbol:
            return value
        is_exponential = value.is_Pow and value.exp.has(sympy.Function)
        if isinstance(value, sympy.Add | sympy.Mul | sympy.Pow | sympy.Min | sympy.Max) and not is_exponential:
            return value.func(*map(self.hidden, value.args))
        if len(value.free_symbols) > 1:
            raise ProblemError(f"{value} must be a function of the time alone", None, _OF_THE_CLOCK)
        if value.has(sympy.I, sympy.nan, sympy.zoo):
            raise ProblemError(f"{value} is not a real function", None, "Give a real one.")
        name = next((name for name, known in self.functions.items() if known == value), None)
        name = name or f"placeholder{len(self.functions)}"
        self.functions[name] = value
        [time] = value.free_symbols
        return sympy.Symbol(f"({time.name}^{name})")

    def without_placeholders(self, error: ProblemError) -> ProblemError:
        """An error that would point at a placeholder names the function instead."""
        for name, function in self.functions.items():
            if error.place is not None and f"^{name})" in error.place.text:
                return ProblemError(f"{error.cause} (in a value that holds {function})", None, error.remedy)
        return error

    def restored(self, problem: Problem) -> tuple[Problem, dict[str, Expression]]:
        """The problem with a name for each function at each time, and what those names stand for."""
        meanings: dict[str, Expression] = {}

        def restore(part: Any) -> Any:
            match part:
                case Operation(operator="power", operands=(time, Symbol(name=name))) if name in self.functions:
                    function = _at(self.functions[name], time, problem.clock)
                    meanings[str(function)] = function
                    return Symbol("parameter", str(function), place=part.place)
                case Node() | Problem():
                    return replace(part, **{field.name: restore(getattr(part, field.name)) for field in fields(part)})
            return tuple(map(restore, part)) if type(part) is tuple else part

        params = tuple(param for param in problem.params if param[0] not in self.functions)
        return restore(replace(problem, params=params)), meanings


def _at(function: Expression, time: Node, clock: str) -> Expression:
    """The function at a time such as t or k + 1, with its decimals made exact."""
    if any(isinstance(node, Symbol) and node.role == "parameter" for node in walk(time)):
        raise ProblemError(f"{function} must be a function of {clock}, the time of this problem", None, _OF_THE_CLOCK)
    [variable] = function.free_symbols
    decimals = {x: sympy.nsimplify(x, rational=True) for x in function.atoms(sympy.Float)}
    own = sympy.Symbol(clock)
    return function.xreplace({variable: own, **decimals}).subs(own, tree_to_sympy(time))
