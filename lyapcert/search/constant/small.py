"""A small constant and a low floor at the best rate: V is kept, and a second stage W is chosen for the bound.

For each q this is one well-conditioned SDP in W and the scale of V. The best q is found by a golden-section search.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from lyapcert.checker.corollary import Corollary
from lyapcert.checker.kernel import Theorem
from lyapcert.checker.proof import Proof
from lyapcert.checker.rules.second_stage import SecondStageClaim
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.scalars import Scalar, to_float
from lyapcert.model.forms import Fact, Form
from lyapcert.model.start import Start
from lyapcert.sdp.bracket import golden_section
from lyapcert.sdp.lmi import SCALE
from lyapcert.sdp.recognition import decimal_above, simple
from lyapcert.sdp.rounding import Preference
from lyapcert.search.constant.family import has_constant_coefficients
from lyapcert.search.constant.second_stage import SecondStage, faster_rate
from lyapcert.search.corollary import revised
from lyapcert.search.lmi import Argument
from lyapcert.search.program import Linear, Program, multipliers_at, scaled
from lyapcert.search.strategy import Task

_LEAST_EXCESS, _GREATEST_EXCESS, _WIDTH = 0.02, 8.0, 1.5
"""The range of q/r - 1, and the width to which its logarithm is narrowed. The bound is flat near its minimum."""
_ACCURACY = 1e-3
_ROOM = ((1.02, 3e-2), (1.02, 3e-3), (1.1, None))
"""The bound is fixed this many times above its least value, so that W can be rounded to short numbers. The scale of V
is fixed too, at a simple number this close to the best, so that V stays as short as it was."""
_WORTHWHILE = 0.8
"""One function is preferred, unless two bring the bound below this share of its own."""
_USELESS = 30
"""With a constant that is this many times too large, the one function's theorem gives way to that of the two."""


class _Stages:
    """The program for W and the scale of V, in which the weight of the measure is 1."""

    def __init__(self, theorem: Theorem, task: Task) -> None:
        self.theorem, self.system, self.program = theorem, theorem.system, Program(task.backend)
        self.rate, self.scale, self.constant = theorem.proof.contraction, *(self.program.variable() for _ in range(2))
        self.first: Linear = [(self.scale, theorem.proof.lyapunov)]
        self.stage = SecondStage(self.program, self.system, self.first, self.rate)
        for key, _ in () if theorem.floor else self.stage.noise:
            self.program.zero(Combination({key: ONE}))

    def bound_by(self, reference: Form, facts: Mapping[str, Fact], start: Start | None) -> list[dict[str, int]]:
        """Require V and W <= constant * reference, at the start or else everywhere. Returns the multipliers."""
        values = (
            [(key, start.value_of(form) if start else form) for key, form in function]
            for function in (self.first, self.stage.second)
        )
        return [self.program.require([(self.constant, reference), *scaled(value, -ONE)], facts) for value in values]

    def floor(self, faster: Scalar) -> Combination:
        """(m + (q - r) n/r)/q"""
        of_first = (faster - self.rate) * self.theorem.proof.noise / self.rate
        return Combination({key: ONE for key, _ in self.stage.noise}).add({self.scale: of_first}) / faster

    def least(self) -> tuple[Scalar, float]:
        """The best q, and about the least floor there or, without a floor, the least constant."""
        found: list[tuple[float, Scalar]] = []

        def cost_at(logarithm: float) -> float:
            faster = faster_rate(self.system, self.rate, 1 + math.exp(logarithm))
            found.append((self.program.least(self._cost(faster), faster, _ACCURACY), faster))
            return found[-1][0]

        golden_section(cost_at, math.log(_LEAST_EXCESS), math.log(_GREATEST_EXCESS), _WIDTH)
        value, faster = min(found)
        return faster, value

    def _cost(self, faster: Scalar) -> Combination:
        return self.floor(faster) if self.theorem.floor else Combination({self.constant: ONE})

    def solution(self, faster: Scalar, least: float) -> tuple[Argument, Combination] | None:
        """An exact proof with a short W, whose cost is a little above the least."""
        if (nonnegative := _sign_of_v(self.theorem, self.program)) is None:
            return None
        sizes = [Combination({key: ONE}) for key, _ in (*self.first, *self.stage.second)]
        best = self.program.minimiser(self._cost(faster), faster, _ACCURACY, also=[self.scale]) or {self.scale: 0.0}
        for room, tolerance in _ROOM:
            fixed = [(self._cost(faster), decimal_above(room * least, 3))]
            if tolerance:
                fixed.append((Combination({self.scale: ONE}), simple(best[self.scale], tolerance)))
            if point := self.program.solution(fixed, faster, Preference(sparse=sizes)):
                factor, proof = point.get(self.scale, ZERO), self.theorem.proof
                decrease = Combination(proof.decrease) * factor
                first = Proof(proof.lyapunov * factor, ONE, self.rate, proof.noise * factor, decrease=decrease)
                proof, claim = self.stage.argument(point, faster, first, nonnegative * factor)
                return (proof, replace(claim, rate=self.theorem.claim.rate)), point
        return None


def _sign_of_v(theorem: Theorem, like: Program) -> Combination | None:
    """The multipliers that show V >= 0: those of V >= weight * measure, and of measure >= 0."""
    if isinstance(theorem.claim, SecondStageClaim):
        return Combination(theorem.claim.nonnegative)
    program = Program(like.backend)
    used = program.require([(SCALE, theorem.system.measure)], theorem.system.present_facts)
    point = program.solution(preference=Preference())
    return point and Combination(theorem.proof.lower_bound).add(multipliers_at(used, point), theorem.proof.weight)


def _applies(theorem: Theorem) -> bool:
    """A given V is verified and no more."""
    return has_constant_coefficients(theorem) and theorem.system.given is None


def with_low_floor(theorem: Theorem, task: Task) -> Theorem:
    """The theorem in two stages, if that lowers its noise floor by much."""
    if not theorem.floor or not _applies(theorem):
        return theorem
    stages = _Stages(theorem, task)
    faster, least = stages.least()
    share = 1.0 if isinstance(theorem.claim, SecondStageClaim) else _WORTHWHILE
    if 0 < least * _ROOM[0][0] < share * to_float(theorem.floor) and (found := stages.solution(faster, least)):
        return revised(theorem, (*found[0], None))
    return theorem


def with_small_constant(theorem: Theorem, task: Task) -> Theorem:
    """The theorem with the constant of two stages, if that is much smaller. Call it after `with_corollary`.

    Without a corollary, the constant is taken against the measure plus the squares of the states, at any point.
    """
    system, joined = theorem.system, theorem.joined
    if theorem.floor or not _applies(theorem) or theorem.proof.lyapunov == system.measure * theorem.proof.weight:
        return theorem
    stages = _Stages(theorem, task)
    if joined:
        used = stages.bound_by(joined.start.reference, joined.start.facts, joined.start)
        present = to_float(joined.corollary.constant / theorem.proof.weight)
    else:
        size = system.measure + Form({(row, row): ONE for row in system.dynamics.states})
        used, present = stages.bound_by(size, system.present_facts, None), _constant_against(size, theorem, task)
    faster, least = stages.least()
    # Two stages that stay two are always worth replacing. One function keeps the main theorem unless it is useless.
    is_main = isinstance(theorem.claim, SecondStageClaim) or present > _USELESS * least
    if not (0 < least < _WORTHWHILE * present and (joined or is_main)) or not (found := stages.solution(faster, least)):
        return theorem
    (proof, claim), point = found
    corollary: Corollary | None = None
    if joined:
        multipliers = {name: multipliers_at(variables, point) for name, variables in zip("VW", used, strict=True)}
        corollary = replace(joined.corollary, constant=point[stages.constant], level=ZERO, multipliers=multipliers)
    return (
        revised(theorem, (proof, claim, corollary)) if is_main else revised(theorem, also=[(proof, claim, corollary)])
    )


def _constant_against(size: Form, theorem: Theorem, task: Task) -> float:
    """About the least C with V <= C * weight * size. For two stages it is taken to be infinite."""
    if isinstance(theorem.claim, SecondStageClaim):
        return math.inf
    program = Program(task.backend)
    factor = program.variable()
    program.require([(factor, size), (SCALE, -theorem.proof.lyapunov)], theorem.system.present_facts)
    return program.least(Combination({factor: 1 / theorem.proof.weight}), accuracy=_ACCURACY)
