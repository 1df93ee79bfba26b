"""One simulation, from the options to the measure and V over time."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lyapcert.checker.kernel import Theorem
from lyapcert.errors import ProblemError
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import to_float
from lyapcert.model.basis import SOLUTION
from lyapcert.model.printing import show
from lyapcert.model.syntax import Variable
from lyapcert.model.system import System
from lyapcert.sdp.floats import quietly
from lyapcert.studies.functions import Array
from lyapcert.studies.simulate.choices import chosen_instance
from lyapcert.studies.simulate.equations import Equations
from lyapcert.studies.simulate.evaluator import Evaluator, States
from lyapcert.studies.simulate.objections import Visits
from lyapcert.studies.simulate.options import (
    MOST_COORDINATES,
    MOST_STEPS,
    Options,
    by_name,
    moment_in_time,
    vector,
    whole,
)
from lyapcert.studies.simulate.schemes import OutOfSteps, Stopped, scheme_for

DEFAULT_PATHS = 200
RECORDS = 300
"""Evenly spaced times that are recorded. Half as many more are evenly spaced on a logarithmic axis."""
TICKS = 30 * RECORDS
"""The recorded times of a flow are multiples of its length over this."""
E_FOLDS, E_FOLDS_WITH_NOISE = 20, 10
"""How far a linear rate falls during a default run. With noise, it meets its floor well before."""
DEFAULT_COUNTS = 10, 20_000
"""The least and the greatest length of an iteration's default run."""
NORMAL_QUANTILE = 1.959964
"""For a confidence of 95%."""
VALUE_ROUNDING = 1e-14
"""f(x) - f* is off by this share of f*."""
SQUARE_ROUNDING, ARRIVAL_ROUNDING = 1e-20, 1e-8
"""A measure is off by this share of its greatest value, which is the square of the integrator's tolerance. On arrival
in finite time, earlier errors do not shrink with the measure."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """With noise, `measure` and `lyapunov` are means over the paths, and `states` shows the first path."""

    times: Array
    measure: Array
    standard_error: Array
    """Of the mean of the measure. Zero for one path."""
    lyapunov: Array | None
    """Not a number before the theorem's start."""
    rounding: float
    """Values of the measure below this may be numerical error."""
    states: Mapping[str, Array]
    solution: Array
    functions: Mapping[str, str]
    paths: int
    objection: str | None
    """Why the function or the noise is outside the class."""
    stopped: str | None
    """Why the run ended early."""
    out_of_steps: bool
    """Whether it did so only because the integrator had taken all its steps."""

    @property
    def band(self) -> Array | None:
        """The two ends of a 95% confidence interval for the mean of the measure."""
        return self.measure + NORMAL_QUANTILE * np.outer((-1, 1), self.standard_error) if self.paths > 1 else None


class Run:
    """A problem with its instance, its initial states and its span of time, ready to be advanced.

    The theorem, if there is one, gives V and the default span. Without `with_noise`, all noise is left out.
    """

    @quietly
    def __init__(self, system: System, theorem: Theorem | None, options: Options, with_noise: bool = True) -> None:
        self.system, self.theorem, self.is_random = system, theorem, with_noise and system.dynamics.stochastic
        self.scheme = scheme_for(system, self.is_random)
        instance = chosen_instance(system, options, self.is_random)
        paths = DEFAULT_PATHS if options.paths is None else options.paths
        paths = whole(paths, "paths", 1, MOST_COORDINATES // len(instance.solution)) if self.is_random else 1
        self.evaluator = Evaluator(system, Equations(system), instance, paths, whole(options.seed, "seed", 0, 2**64))
        self.initial = self._initial_states(options.initial)
        self.begin, self.until = self._span(options.begin, options.until)
        self.steps = whole(self.scheme.steps if options.steps is None else options.steps, "steps", 1, MOST_STEPS)

    def _initial_states(self, given: object) -> States:
        """What is not given is at rest at the starting point, which by default is at distance 1 from the solution."""
        evaluator, rests = self.evaluator, self.system.dynamics.rest.states
        solution, dim = evaluator.instance.solution, evaluator.shape[1]
        labels = {show(Variable("state", *key), self.system.problem.clock): key for key in evaluator.equations.states}
        names = [name for name, orders in evaluator.equations.orders.items() if orders]
        chosen = by_name(given, dict.fromkeys([*names, *labels]), "state")
        chosen = {label: vector(value, dim, f"the initial {label}") for label, value in chosen.items()}
        point = chosen.get(next((name for name in names if rests[name] == {SOLUTION: ONE}), ""), self._default_point())
        states = {}
        for label, (name, order) in labels.items():
            resting = evaluator.at_rest(rests[name]) + to_float(rests[name].get(SOLUTION, ZERO)) * (point - solution)
            is_derivative = order and not self.system.clock.step
            state = chosen.get(label, np.zeros(dim) if is_derivative else chosen.get(name, resting))
            states[name, order] = np.broadcast_to(state, evaluator.shape)
        return states

    def _default_point(self) -> Array:
        """On the diagonal through the solution, and moved into the domain of each function."""
        point = self.evaluator.instance.solution + 1 / math.sqrt(self.evaluator.shape[1])
        for function in self.evaluator.instance.functions.values():
            if function.value and function.prox and not np.isfinite(function.value(point)):
                point = function.prox(point, 1.0)
        return point

    def _span(self, begin: object, until: object) -> tuple[float, float]:
        """By default from where the theorem starts, or from 0, until the bound has fallen by several decades."""
        step, theorem = self.system.clock.step, self.theorem
        # V at the theorem's start may read earlier iterates.
        latest = to_float(theorem.claim.start) - self.system.dynamics.lookback if theorem else math.inf
        if begin is not None:
            first = moment_in_time(begin, "begin", step)
        else:
            first = latest if theorem else 0.0 if self.evaluator.equations.are_regular_at(0) else float(step)
        if first > latest:
            cause = f"the bound is in terms of V at its start, so begin must be at most {latest:g}"
            raise ProblemError(cause, None, "Leave it out, or simulate without a bound.")
        if until is None:
            return first, (latest if theorem else first) + self._default_length(latest if theorem else 0.0)
        last = moment_in_time(until, "until", step)
        if last <= first or (last - first) * step > MOST_STEPS:
            raise ProblemError(f"until must be after {first:g}" + (f", by at most {MOST_STEPS}" if step else ""))
        return first, last

    def _default_length(self, start: float) -> float:
        length = self.scheme.length * max(1.0, start)
        if self.theorem and self.theorem.claim.decay == self.system.clock.constant_decay:
            length = (E_FOLDS_WITH_NOISE if self.system.noisy else E_FOLDS) / to_float(self.theorem.claim.rate)
        return float(np.clip(np.ceil(length), *DEFAULT_COUNTS)) if self.system.clock.step else length

    def recorded_times(self, records: int = RECORDS) -> Array:
        """Dense on both a linear and a logarithmic axis. The theorem's start is among them."""
        length = self.until - self.begin
        ticks = length if self.system.clock.step else TICKS
        spread = np.concatenate([np.linspace(0, ticks, records + 1), np.geomspace(1, ticks, records // 2)])
        start = min(to_float(self.theorem.claim.start), self.until) if self.theorem else self.begin
        return np.union1d(self.begin + spread.round() * length / ticks, [start])

    @quietly
    def trajectory(self, times: Array | None = None) -> Trajectory:
        """Advance, and record the measure and V at these times."""
        evaluator, paths = self.evaluator, self.evaluator.shape[0]
        times = self.recorded_times() if times is None else times
        visits, stop = Visits(evaluator), None
        measures, errors, lyapunovs = [], [], []
        states: dict[str, list[Array]] = {name: [] for name, orders in evaluator.equations.orders.items() if orders}
        try:
            for time, at in zip(times, self.scheme.advance(evaluator, self.initial, times, self.steps), strict=True):
                measure = np.broadcast_to(evaluator.value(self.system.measure_node, at), (paths, 1))
                measures.append(measure.mean())
                errors.append(measure.std(ddof=1) / math.sqrt(paths) if paths > 1 else 0.0)
                if self.theorem and time >= to_float(self.theorem.claim.start):
                    lyapunovs.append(evaluator.form(self.theorem.proof.lyapunov, at, float(time)).mean())
                else:
                    lyapunovs.append(math.nan)
                for name, path in states.items():
                    path.append(evaluator.variable(name, 0, at)[0].copy())
                visits.note(at)
        except Stopped as reason:
            stop = reason
        times = times[: len(measures)]
        return Trajectory(
            times=times,
            measure=np.array(measures),
            standard_error=np.array(errors),
            lyapunov=np.array(lyapunovs) if self.theorem else None,
            rounding=self._rounding(np.array(measures)),
            states={name: np.array(path) for name, path in states.items()},
            solution=evaluator.instance.solution,
            functions={name: function.name for name, function in evaluator.instance.functions.items()},
            paths=paths,
            objection=next(visits.objections(), None),
            stopped=f"{stop} after {self.system.clock.name} = {times[-1]:g}" if stop else None,
            out_of_steps=isinstance(stop, OutOfSteps),
        )

    def _rounding(self, measure: Array) -> float:
        """The error of the measure. Differences from f* and from x* lose digits, unless those are zero."""
        instance = self.evaluator.instance
        optima = sum(abs(float(f.value(instance.solution))) for f in instance.functions.values() if f.value)
        size = instance.solution @ instance.solution + abs(measure[np.isfinite(measure)]).max(initial=0.0)
        arrives = self.theorem and self.theorem.claim.decay == "finite_time"
        return float(VALUE_ROUNDING * optima + (ARRIVAL_ROUNDING if arrives else SQUARE_ROUNDING) * size)
