"""From what a user types to the model in SymPy."""

import os
import re
from dataclasses import replace
from typing import Any

from lyapcert.api.arguments import arguments_of
from lyapcert.errors import ProblemError
from lyapcert.language import read_problem
from lyapcert.studies.symbolic import Symbolic


def symbolic(
    dynamics: str | os.PathLike[str], assume: Any = None, params: Any = None, measure: Any = None, **given: Any
) -> Symbolic:
    """The Gram basis, the inequalities and the LMI of a problem. It takes the arguments of `certify`.

    A parameter with no value, or with a range in `for_all`, stays a symbol.
    """
    arguments = arguments_of(dynamics, assume=assume, params=params, measure=measure, **given)
    arguments.pop("rate", None), arguments.pop("solver", None)
    free: list[str] = []
    while True:
        try:
            problem = read_problem(**arguments)
        except ProblemError as error:
            if (missing := re.fullmatch(r"'(\w+)' has no value", error.cause)) is None or missing[1] in free:
                raise
            # A stand-in value lets the reader go on. The symbol takes its place in the model.
            free.append(missing[1])
            arguments["params"] = {**arguments.get("params", {}), missing[1]: f"{1009 + 2 * len(free)}/1013"}
        else:
            return Symbolic(replace(problem, params=tuple(p for p in problem.params if p[0] not in free)), free)
