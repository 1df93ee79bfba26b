"""The parameters with the best certified rate."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from lyapcert.api.certifying import certify_problem
from lyapcert.api.varying import Family, Interrupted, assignment, family_of
from lyapcert.errors import ProblemError
from lyapcert.exact.scalars import Unsupported, text, to_float
from lyapcert.model.system import System
from lyapcert.report.result import Result
from lyapcert.sdp.backends import backend
from lyapcert.search.ranking import merit
from lyapcert.studies.tune.choice import final_choice
from lyapcert.studies.tune.landscape import Axis, Landscape, Values
from lyapcert.studies.tune.line import search_line
from lyapcert.studies.tune.scores import REFUSED, Evaluation, Score, evaluate
from lyapcert.studies.tune.simplex import search_box

MOST_PARAMETERS = 6
"""The trials that the simplex method needs grow faster than the square of their number."""
_LARGEST_END = 1e100
"""Products and ratios of a few such numbers are still floats."""


def tune(
    dynamics: str | os.PathLike[str],
    assume: str | Sequence[str] | None = None,
    params: Mapping[Any, object] | None = None,
    measure: str | None = None,
    *,
    over: Mapping[Any, Sequence[object]] | None = None,
    progress: Callable[[str], None] | None = None,
    **given: Any,
) -> Result:
    """The theorem at the best parameters found in a box. Its `params` hold them, as simple exact numbers.

    The theorem is proved; that no other parameters do better is not. The other arguments are those of `certify`.

    Args:
        over: the closed range of each parameter, as in {"b": (0.5, 4)}.
        progress: called with a line of text after each trial.

    Raises:
        ProblemError: the input is bad at every point that was tried.
        KeyboardInterrupt: on Ctrl-C. Its `result` is the theorem at the best point so far, or None.
    """
    given |= {"assume": assume, "params": params, "measure": measure}
    family = family_of(dynamics, over, given, '{"b": (0.5, 4)}')
    if family.rate is not None:
        raise ProblemError("rate cannot be combined with tune, which maximises it", None, "Leave it out.")
    if len(family.names) > MOST_PARAMETERS:
        raise ProblemError(f"at most {MOST_PARAMETERS} parameters can be tuned at once", None, "Fix some of them.")
    axes = [_axis(family, name, span) for name, span in zip(family.names, (over or {}).values(), strict=True)]
    solve, refusals = backend(family.solver), []

    def evaluated(values: Values, rival: Score) -> Evaluation:
        try:
            system = System(family.problem([text(value) for value in values]))
            return evaluate(system, solve, rival, landscape.best.score if landscape.best else REFUSED)
        except (ProblemError, Unsupported) as error:
            refusals.append(error if isinstance(error, ProblemError) else ProblemError(str(error)))
            return Evaluation(REFUSED)

    @cache
    def certified(values: Values) -> Result:
        return certify_problem(family.problem([text(value) for value in values]), None, family.solver)

    def report(landscape: Landscape) -> None:
        if progress and (best := landscape.best):
            where = assignment(family.names, (f"{to_float(value):.6g}" for value in best.values))
            found = f"rate {best.score.rate:.6g} at {where}" if best.score.decays else "no certificate yet"
            progress(f"{landscape.count} trials: {found}")

    landscape: Landscape = Landscape(axes, evaluated, report)
    try:
        (search_line if len(axes) == 1 else search_box)(landscape)
        if (best := landscape.ranked()[0]).score == REFUSED:
            # A point in the middle of the box has a more telling error than one on its boundary.
            raise refusals[len(refusals) // 2]
        if not best.score.decays:
            result = certified(best.values)
            return replace(result, tried=(f"{landscape.count} points of the box gave no rate", *result.tried))
        return certified(final_choice(landscape, lambda values: Score.of(merit(certified(values).theorem))))
    except KeyboardInterrupt:
        so_far = landscape.best
        raise Interrupted(certified(so_far.values) if so_far and so_far.score.decays else None) from None


def _axis(family: Family, name: str, span: Any) -> Axis:
    """The range that the user gave for one parameter."""
    if isinstance(span, str | bytes | Mapping | set) or not hasattr(span, "__len__") or len(span) != 2:
        raise ProblemError(f"the range of '{name}' must be a pair (low, high)", None, "Use sweep for a list of values.")
    low, high = (family.number(end, name) for end in span)
    ends = to_float(low), to_float(high)
    if not ends[0] < ends[1] or not all(1 / _LARGEST_END <= abs(end) < _LARGEST_END for end in ends if end):
        remedy = "Give a fixed value with --set. Ends other than 0 must be between 1e-100 and 1e100 in size."
        raise ProblemError(f"the range of '{name}' must have low < high", None, remedy)
    return Axis(low, high)
