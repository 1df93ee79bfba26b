"""The parameters with the best certified rate, or the least bound."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lyapcert.api.certifying import certify_problem
from lyapcert.api.objectives import Objective, objective_of, size_of_bound
from lyapcert.api.varying import Family, Interrupted, assignment, family_of
from lyapcert.errors import ProblemError
from lyapcert.exact.scalars import Unsupported, text, to_float
from lyapcert.model.syntax import Problem
from lyapcert.model.system import System
from lyapcert.report.result import Result
from lyapcert.sdp.backends import backend
from lyapcert.search.ranking import merit
from lyapcert.studies.tune.bounds import has_ties, least_bound
from lyapcert.studies.tune.choice import final_choice
from lyapcert.studies.tune.landscape import SAME_RATE, Axis, Landscape, Values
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
    objective: str | float = "rate",
    progress: Callable[[str], None] | None = None,
    **given: Any,
) -> Result:
    """The theorem at the best parameters found in a box. Its `params` hold them, as simple exact numbers.

    The theorem is proved; that no other parameters do better is not. The other arguments are those of `certify`.

    Args:
        over: the closed range of each parameter, as in {"b": (0.5, 4)}.
        objective: "rate", where ties go to the smaller bound; "floor"; or a time at which `value_at` is to be least.
        progress: called with a line of text after each trial.

    Raises:
        ProblemError: the input is bad at every point that was tried.
        KeyboardInterrupt: on Ctrl-C. Its `result` is the theorem at the best point so far, or None.
    """
    given |= {"assume": assume, "params": params, "measure": measure}
    family = family_of(dynamics, over, given, '{"b": (0.5, 4)}')
    if family.rate is not None:
        raise ProblemError("rate cannot be combined with tune, which finds it", None, "Leave it out.")
    if len(family.names) > MOST_PARAMETERS:
        raise ProblemError(f"at most {MOST_PARAMETERS} parameters can be tuned at once", None, "Fix some of them.")
    axes = [_axis(family, name, span) for name, span in zip(family.names, (over or {}).values(), strict=True)]
    tuning = _Tuning(family, axes, objective_of(objective), progress)
    try:
        return tuning.best()
    except KeyboardInterrupt:
        raise Interrupted(tuning.so_far and tuning.certified(tuning.so_far)) from None


class _Tuning:
    """One call of `tune`: first the search for the best rate, and then that for the least bound."""

    def __init__(
        self, family: Family, axes: Sequence[Axis], objective: Objective, progress: Callable[[str], None] | None
    ) -> None:
        self.family, self.objective, self.progress = family, objective, progress or (lambda line: None)
        self.backend, self.rates = backend(family.solver), Landscape(axes, self._estimated, self._report_rate)
        self.refusals: list[ProblemError] = []
        self.results: dict[Values, Result] = {}
        self.so_far: Values | None = None
        """The best point with a rate, for a search that is interrupted."""
        self.is_after_bounds = False

    def best(self) -> Result:
        """The result at the final choice."""
        (search_line if len(self.rates.axes) == 1 else search_box)(self.rates)
        if (top := self.rates.ranked()[0]).score == REFUSED:
            # A point in the middle of the box has a more telling error than one on its boundary.
            raise self.refusals[len(self.refusals) // 2]
        if not top.score.decays:
            result = self.certified(top.values)
            return replace(result, tried=(f"{self.rates.count} points of the box gave no rate", *result.tried))
        fastest = self.so_far = final_choice(self.rates, self._proved)
        self.is_after_bounds, result = True, self.certified(fastest)
        if not result.decay:
            return result
        if self.objective == "floor" and result.noise_floor is None:
            raise ProblemError(
                "the problem has no noise, and so no floor", None, "Take the objective 'rate' or a time."
            )
        # Points without a floor tie in it, and the search for the rate has put them first.
        if self.objective == "rate" or (self.objective == "floor" and not result.noise_floor):
            return self._least_of_ties(fastest)
        chosen = least_bound(self.rates, fastest, self._size, self._report_bound)
        if not math.isfinite(self._size(chosen)):
            remedy = "Add initial conditions, give relative_to, or take a later time."
            raise ProblemError(f"no point that was tried has a bound for the time {self.objective:g}", None, remedy)
        return self.certified(chosen)

    def _least_of_ties(self, fastest: Values) -> Result:
        """Bounds that are multiples of different things cannot be compared, so all must be relative to the same."""
        if not has_ties(self.rates, fastest):
            return self.certified(fastest)
        goal, estimated, references = self._proved(fastest), self.rates.at(fastest).score, set[str | None]()

        def size(values: Values) -> float:
            is_tied = self.rates.at(values).score.nearly(estimated, SAME_RATE)
            if not (is_tied and self._proved(values).nearly(goal, SAME_RATE)):
                return math.inf
            result = self.certified(values)
            if not references and result.relative_to:
                references.add(result.relative_to)
            return size_of_bound(result, "rate") if result.noise_floor or result.relative_to in references else math.inf

        return self.certified(least_bound(self.rates, fastest, size, self._report_bound))

    def certified(self, values: Values) -> Result:
        """The result at one point."""
        if values not in self.results:
            self.results[values] = certify_problem(self._problem(values), None, self.family.solver)
        return self.results[values]

    def _problem(self, values: Values) -> Problem:
        return self.family.problem([text(value) for value in values])

    def _proved(self, values: Values) -> Score:
        return Score.of(merit(self.certified(values).first_theorem))

    def _size(self, values: Values) -> float:
        return size_of_bound(self.certified(values), self.objective)

    def _estimated(self, values: Values, rival: Score) -> Evaluation:
        best = self.rates.best.score if self.rates.best else REFUSED
        try:
            return evaluate(System(self._problem(values)), self.backend, rival, best)
        except (ProblemError, Unsupported) as error:
            self.refusals.append(error if isinstance(error, ProblemError) else ProblemError(str(error)))
            return Evaluation(REFUSED)

    def _report_rate(self, rates: Landscape) -> None:
        if (best := rates.best) and not self.is_after_bounds:
            self.so_far = best.values if best.score.decays else None
            found = f"rate {best.score.rate:.6g} at {self._where(best.values)}" if self.so_far else "no certificate yet"
            self.progress(f"{rates.count} trials: {found}")

    def _report_bound(self, bounds: Landscape) -> None:
        if (best := bounds.best) and best.score.decays:
            self.so_far = best.values
            self.progress(f"{self.rates.count} trials: the least bound is at {self._where(best.values)}")

    def _where(self, values: Values) -> str:
        return assignment(self.family.names, (f"{to_float(value):.6g}" for value in values))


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
