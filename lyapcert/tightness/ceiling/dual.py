"""The conditions on the scenarios of a ceiling, as an LMI. With constant coefficients it is a pencil in the rate."""

from __future__ import annotations

from collections.abc import Mapping

from lyapcert.checker.ceiling import DualPoints, pieces_of, unbounded_rows
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar, is_constant
from lyapcert.model.forms import ATOM, Form
from lyapcert.model.system import System
from lyapcert.sdp.lmi import SCALE, Lmi
from lyapcert.tightness.dual_points import ScenarioLmi, value_in


class Dual:
    """`problem` holds all but the motion of V's pieces and the size of the measure, which involve time."""

    def __init__(self, system: System, steady: bool) -> None:
        self.system, self.problem, self.pieces = system, ScenarioLmi(), pieces_of(system)
        if steady and not all(map(is_constant, (system.given or {}).values())):
            self.pieces = [Form({term: ONE}) for term in system.given or ()]
        self.motions = [system.generator(piece) for piece in self.pieces]
        self.slow, self.rest = (
            self.problem.add(forms, facts.values(), unbounded_rows(system, forms, facts.values()))
            for forms, facts in (
                ([system.measure, *self.pieces, *self.motions], system.facts),
                ([system.measure, *self.pieces], system.present_facts),
            )
        )
        self.classical = self.problem.add(self.pieces if system.problem.psd else (), ())
        for term, key in self.classical.items():
            if term[0] == ATOM:
                self.problem.nonnegative(Combination({key: ONE}))
        self.measures = [value_in(scenario, system.measure) for scenario in (self.slow, self.rest)]
        for measure in self.measures:
            self.problem.nonnegative(measure)

    def in_classical(self, piece: Form) -> Combination:
        return value_in(self.classical, piece) if self.classical else Combination()

    def pencil(self, high: Scalar, seen_at_rest: bool = False) -> Lmi:
        """Solvable at s if constant scenarios give a ceiling of rate high - s. One of them must show the measure."""
        equalities = [*self.problem.lmi.equalities, self.measures[seen_at_rest] - Combination({SCALE: ONE})]
        for piece, motion in zip(self.pieces, self.motions, strict=True):
            value = value_in(self.slow, piece)
            balance = value_in(self.slow, motion) + value * high - value_in(self.rest, piece) - self.in_classical(piece)
            equalities.append(balance.add({~key: -factor for key, factor in value.items()}))
        return Lmi(dict(self.problem.lmi.entries), list(filter(None, equalities)))

    def scenarios(self, point: Mapping[int, Scalar]) -> DualPoints:
        return DualPoints(*self.problem.read(point))
