"""A small constant and a low floor at the best rate: a second stage W is chosen for the bound.

With V kept, each q is one well-conditioned SDP in W and the scale of V. The best q is found by a golden-section search.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from lyapcert.checker.kernel import Theorem
from lyapcert.checker.proof import Proof
from lyapcert.checker.rules.second_stage import SecondStageClaim
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.scalars import Scalar, Unsupported, to_float
from lyapcert.model.forms import Fact, Form
from lyapcert.sdp.bracket import golden_section
from lyapcert.sdp.lmi import SCALE
from lyapcert.sdp.rates import maximise_rate
from lyapcert.sdp.recognition import decimal_above, simple
from lyapcert.sdp.rounding import Preference
from lyapcert.search.constant.family import CLOSER, has_constant_coefficients, is_below_supremum, units_of
from lyapcert.search.constant.second_stage import BothStages, SecondStage, faster_rate
from lyapcert.search.corollary import Opening, functions_of, least_corollary, revised
from lyapcert.search.linearised import QuadraticBound
from lyapcert.search.lmi import Argument
from lyapcert.search.program import Linear, Program, multipliers_at
from lyapcert.search.strategy import Task

_LEAST_EXCESS, _GREATEST_EXCESS, _WIDTH = 0.02, 8.0, 1.5
"""The range of q/r - 1, and the width to which its logarithm is narrowed. The bound is flat near its minimum."""
_ACCURACY = 3e-3
"""Of a constant or a floor that is printed to three digits."""
_ROOM = ((1.02, 3e-2), (1.02, 3e-3), (1.1, None))
"""The bound is fixed this many times above its least value, so that W can be rounded to short numbers. The scale of V
is fixed too, at a simple number this close to the best, so that V stays as short as it was."""
_WORTHWHILE = 0.8
"""A proof gives way to a longer one only if that brings the bound below this share of its own."""
_MANY_FACTS = 80
"""With more in the two decreases, choosing V again would take many times as long as the search did."""
_USELESS = 30
"""With a constant that is this many times too large, the one function's theorem gives way to that of the two."""


class _Yardstick(NamedTuple):
    """What the constant is taken against: each function's value is at most constant * reference, by these facts."""

    reference: Form
    facts: Mapping[str, Fact]
    value_of: Callable[[Form], Form]

    def constant(self, program: Program, *functions: Linear) -> Combination:
        """Add those inequalities to the program, and return the constant."""
        factor = program.variable()
        for function in functions:
            values = [(key, -self.value_of(form)) for key, form in function]
            program.require([(factor, self.reference), *values], self.facts)
        return Combination({factor: ONE})


class _Stages:
    """Minimises the constant against a yardstick or, without one, the floor. The weight of the measure is 1."""

    def __init__(self, theorem: Theorem, task: Task, yardstick: _Yardstick | None) -> None:
        self.theorem, self.task, self.yardstick, self.program = theorem, task, yardstick, Program(task.backend)
        self.rate, self.scale = theorem.proof.contraction, self.program.variable()
        first = [(self.scale, theorem.proof.lyapunov)]
        self.stage = SecondStage(self.program, task.system, first, self.rate, None)
        self._constant = self._constant_in(self.program, first, self.stage.second, self.stage.noise)
        found: list[tuple[float, Scalar]] = []

        def cost_at(logarithm: float) -> float:
            faster = faster_rate(task.system, self.rate, 1 + math.exp(logarithm))
            found.append((self.program.least(self._cost(faster), faster, _ACCURACY), faster))
            return found[-1][0]

        golden_section(cost_at, math.log(_LEAST_EXCESS), math.log(_GREATEST_EXCESS), _WIDTH)
        self.least, self.faster = min(found)

    def _constant_in(self, program: Program, first: Linear, second: Linear, noises: Linear) -> Combination | None:
        """A constant is not bought with a floor, so the noises are then zero."""
        if self.yardstick is None:
            return None
        for key, _ in noises:
            program.zero(Combination({key: ONE}))
        return self.yardstick.constant(program, first, second)

    def _cost(self, faster: Scalar) -> Combination:
        """The constant, or the floor (m + (q - r) n/r)/q."""
        of_first = Combination().add({self.scale: (faster - self.rate) * self.theorem.proof.noise / self.rate})
        return self._constant or of_first.add({key: ONE for key, _ in self.stage.noise}) / faster

    def best(self, present: float) -> tuple[Argument, float] | None:
        """A proof with its cost, if that is well below the present one."""
        if not 0 < self.least < math.inf:
            return None
        renewed = None
        if 2 * len(self.task.system.facts) <= _MANY_FACTS:
            with suppress(Unsupported):
                renewed = self._with_new_v()
        if renewed and renewed[1] < _WORTHWHILE * min(present, self.least):
            found: tuple[Argument, float] | None = renewed
        else:
            found = self._with_same_v() if self.least < _WORTHWHILE * present else None
        return found and ((found[0][0], replace(found[0][1], rate=self.theorem.claim.rate)), found[1])

    def _with_same_v(self) -> tuple[Argument, float] | None:
        """A short W, at a cost a little above the least."""
        cost, proof = self._cost(self.faster), self.theorem.proof
        best = self.program.minimiser(cost, self.faster, _ACCURACY, also=[self.scale])
        if best is None or (nonnegative := self._sign_of_v()) is None:
            return None
        sizes = Preference(sparse=[Combination({key: ONE}) for key in (self.scale, *dict(self.stage.second))])
        for room, tolerance in _ROOM:
            fixed: list[tuple[Combination, Scalar]] = [(cost, decimal_above(room * self.least, 3))]
            if tolerance:
                fixed.append((Combination({self.scale: ONE}), simple(best[self.scale], tolerance)))
            if point := self.program.solution(fixed, self.faster, sizes):
                factor = point.get(self.scale, ZERO)
                decrease = Combination(proof.decrease) * factor
                first = Proof(proof.lyapunov * factor, ONE, self.rate, proof.noise * factor, decrease=decrease)
                return self.stage.argument(point, self.faster, first, nonnegative * factor), room * self.least
        return None

    def _sign_of_v(self) -> Combination | None:
        """The multipliers that show V >= 0: those of V >= weight * measure, and of measure >= 0."""
        proof, claim, program = self.theorem.proof, self.theorem.claim, Program(self.task.backend)
        if isinstance(claim, SecondStageClaim):
            return Combination(claim.nonnegative)
        used = program.require([(SCALE, self.task.system.measure)], self.task.system.present_facts)
        point = program.solution(preference=Preference())
        return point and Combination(proof.lower_bound).add(multipliers_at(used, point), proof.weight)

    def _with_new_v(self) -> tuple[Argument, float] | None:
        """Many V have the best rate, and the search's need not suit a second stage. So both are chosen together."""
        system, bound, both = self.task.system, QuadraticBound(self.task.system), BothStages(self.task, self.faster)
        noises = [*both.noise, *both.stage.noise]
        cost = self._constant_in(both.program, both.first, both.stage.second, noises) or both.floor(self.rate)
        if not is_below_supremum(self.rate, bound):
            slow, units = bound.null_vectors(self.rate, both.decrease_block), [self.rate, *units_of(system)]
            exact = both.program.near_least(cost, _ROOM[0][0], self.rate, Preference(sparse=both.sizes), slow, units)
            return (both.argument(self.rate, exact), to_float(cost.at(exact))) if exact else None
        best = maximise_rate(both.program.lmi(), self.task.backend, to_float(self.faster), accuracy=CLOSER)
        for rate, point in best.solutions(Preference(cost), _ACCURACY) if best else ():
            return (both.argument(rate, point), to_float(cost.at(point))) if rate >= self.rate else None
        return None


def _applies(theorem: Theorem) -> bool:
    """A given V is verified and no more."""
    return has_constant_coefficients(theorem) and theorem.system.given is None


def with_low_floor(theorem: Theorem, task: Task) -> Theorem:
    """The theorem in two stages, if that lowers its noise floor by much."""
    if not theorem.floor or not _applies(theorem):
        return theorem
    found = _Stages(theorem, task, None).best(to_float(theorem.floor))
    return revised(theorem, (*found[0], None)) if found else theorem


def with_small_constant(theorem: Theorem, task: Task) -> Theorem:
    """The theorem with the constant of two stages, if that is much smaller. It follows `with_corollary`.

    Without a corollary, the constant is taken against the measure plus the squares of the states, at any point.
    """
    system, proof, joined = theorem.system, theorem.proof, theorem.joined
    if theorem.floor or not _applies(theorem) or proof.lyapunov == system.measure * proof.weight:
        return theorem
    if joined:
        yardstick = _Yardstick(joined.start.reference, joined.start.facts, joined.start.value_of)
        present = to_float(joined.corollary.constant / proof.weight)
        is_least = _WORTHWHILE * present <= 1 and system.measure.keys() <= system.motions.keys()
        if is_least and yardstick.reference == yardstick.value_of(system.measure):
            return theorem  # no constant is below 1
    else:
        size = system.measure + Form({(row, row): ONE for row in system.dynamics.states})
        yardstick, program = _Yardstick(size, system.present_facts, Form), Program(task.backend)
        functions = ([(SCALE, function / proof.weight)] for function in functions_of(proof, theorem.claim).values())
        present = program.least(yardstick.constant(program, *functions), accuracy=_ACCURACY)
    # The main theorem keeps its one function unless that is useless. Two stages then only give the corollary.
    main_below = present if isinstance(theorem.claim, SecondStageClaim) else present / _USELESS
    if not (found := _Stages(theorem, task, yardstick).best(present if joined else main_below)):
        return theorem
    (argument, constant), corollary = found, None
    if joined:
        opening = Opening(joined.start, joined.corollary.reference)
        if (corollary := least_corollary(opening, functions_of(*argument), task.backend, exact=False)) is None:
            return theorem
    part = (*argument, corollary)
    return revised(theorem, part) if constant < main_below else revised(theorem, also=[part])
