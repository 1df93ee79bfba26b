"""From what a user types to the model in SymPy, with a symbol or a function of time for each name without a value."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy

from lyapcert.api.arguments import arguments_of
from lyapcert.errors import ProblemError
from lyapcert.language import read_problem
from lyapcert.model.syntax import Problem
from lyapcert.studies.symbolic import Symbolic
from lyapcert.studies.symbolic.placeholders import Placeholders

# In an iteration, the reader takes an unknown h[k] for a state that lacks its equation.
_MISSING = re.compile(r"'(\w+)' has no value(, no assumption and no equation of its own)?")


def symbolic(
    dynamics: str | os.PathLike[str], assume: Any = None, params: Any = None, measure: Any = None, **given: Any
) -> Symbolic:
    """The Gram basis, the inequalities and the LMI of a problem. It takes the arguments of `certify`.

    A parameter with no value, or with a range in `for_all`, stays a symbol. One with no value that is typed as
    beta(t), beta_t or h[k] becomes an undefined function of time. A value may also hold SymPy functions of time.
    """
    placeholders = Placeholders()
    if isinstance(params, Mapping):
        params = {name: placeholders.hidden(value) for name, value in params.items()}
    arguments = arguments_of(dynamics, assume=assume, params=params, measure=measure, **given)
    arguments.pop("rate", None), arguments.pop("solver", None)
    reading = _Reading(arguments, placeholders)
    try:
        return reading.model()
    except ProblemError as error:
        error = placeholders.without_placeholders(error)
        if not reading.sequences:
            raise error from None
        hint = f"Taken for sequences of numbers: {', '.join(sorted(reading.sequences))}. "
        hint += "A noise needs an assumption, and a state an equation."
        raise ProblemError(error.cause, error.place, f"{error.remedy}\n{hint}".strip()) from None


class _Reading:
    """Reads a problem again and again, until each name that has no value is known."""

    def __init__(self, arguments: Mapping[str, Any], placeholders: Placeholders) -> None:
        self.arguments, self.placeholders = dict(arguments), placeholders
        self.marked: dict[str, str] = {}
        """The names that were typed with the time, and its letter there."""
        self.sequences: set[str] = set()
        """The indexed names that have no value. One of them may have been meant as a noise or a state."""

    def model(self) -> Symbolic:
        """A name that is typed with the time anywhere is a function everywhere."""
        problem, free = self._read()
        functions = {n: sympy.Function(n)(sympy.Symbol(self.marked[n])) for n in free if n in self.marked}
        if functions:
            values = {name: self.placeholders.hidden(function) for name, function in functions.items()}
            self.arguments["params"] = {**self.arguments.get("params", {}), **values}
            problem, free = self._read()
        problem, meanings = self.placeholders.restored(problem)
        return Symbolic(problem, free, meanings)

    def _read(self) -> tuple[Problem, list[str]]:
        """The problem, and the parameters that have no value in it.

        The reader needs a value for every name, so each gets a stand-in that is related to no other number.
        """
        free: list[str] = []
        while True:
            stand_ins = {name: f"{1019 + 2 * i}/1013" for i, name in enumerate([*self.placeholders.functions, *free])}
            values: dict[str, Any] = {"params": {**self.arguments.get("params", {}), **stand_ins}} if stand_ins else {}
            try:
                problem = read_problem(**(self.arguments | values), marked=self.marked)
            except ProblemError as error:
                if (missing := _MISSING.fullmatch(error.cause)) is None or missing[1] in free:
                    raise
                free.append(missing[1])
                if missing[2]:
                    self.sequences.add(missing[1])
            else:
                return replace(problem, params=tuple(pair for pair in problem.params if pair[0] not in free)), free
