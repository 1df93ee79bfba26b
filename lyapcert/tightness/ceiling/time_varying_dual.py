"""Scenarios that depend on time, as short sums of powers, for ceilings on polynomial rates and varying dynamics."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable

from flint import fmpq

from lyapcert.checker.ceiling import DualPoints
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar, Unsupported, leading, series, shifted
from lyapcert.exact.time.functions import TIME
from lyapcert.model.system import System
from lyapcert.sdp.asymptotic import Series, leading_order
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.lmi import SCALE, at_rate
from lyapcert.sdp.points import rounded
from lyapcert.search.time_varying.exponents import exponent_lattice
from lyapcert.tightness.ceiling.dual import Dual
from lyapcert.tightness.dual_points import value_in
from lyapcert.tightness.slow_functions.response import natural_orders

MOST_VARIABLES = 400
_DEPTH = 3


class Fading:
    """Each value of the dual is a combination of unknown numbers, with functions of time as its factors.

    The motion of each piece is solved exactly for one value at rest. All else need hold only at its leading order.
    """

    def __init__(self, system: System, shape: Scalar, backend: Backend) -> None:
        self.system, self.backend, self.line = system, backend, exponent_lattice(system)
        self.dual = dual = Dual(system, steady=False)
        if any(min(piece) not in dual.rest for piece in dual.pieces):
            raise Unsupported("V has a term that does not move")
        orders = natural_orders(system)
        fractions = {exponent - exponent.floor() for exponent in self.line.sums(1)}
        # A slow rotation changes its image faster than any quadratic does.
        top = int(not all(oracle.is_function for oracle in system.dynamics.oracles.values()))
        steps = (part - whole for part in fractions for whole in range(-top, _DEPTH))
        window = sorted((step for step in steps if step <= top), reverse=True)
        pivots = {dual.rest[min(piece)] for piece in dual.pieces}
        unknowns = [
            (key, orders(term) + step - (scenario is not dual.slow))
            for step in window
            for scenario in dual.problem.scenarios
            for term, key in scenario.items()
            if key not in pivots
        ]
        if len(unknowns) > MOST_VARIABLES:
            raise OverflowError("the scenarios have too many unknowns")
        self.unit = math.lcm(self.line.denominator, *(int(exponent.q) for _, exponent in unknowns))
        self.values: dict[int, Combination] = defaultdict(Combination, {SCALE: Combination({SCALE: ONE})})
        for variable, (key, exponent) in enumerate(unknowns, 1):
            self.values[key][variable] = self.line.power(exponent)
        self._solve_for_rest(shape)
        self._expansions: dict[Scalar, tuple[dict[fmpq, Scalar], float]] = {}
        seen = dual.measures[0] + dual.measures[1] * TIME - Combination({SCALE: ONE})
        dual.problem.nonnegative(seen)
        self.entries = {at: self._series(entry) for at, entry in dual.problem.lmi.entries.items()}
        self.equalities = [x for equality in dual.problem.lmi.equalities for _, x in self._series(equality).terms]

    def _of(self, combination: Combination) -> Combination:
        total = Combination()
        for key, factor in combination.items():
            total.add(self.values[key], factor)
        return total

    def _solve_for_rest(self, shape: Scalar) -> None:
        system, dual = self.system, self.dual

        def each(combination: Combination, operation: Callable[[Scalar], Scalar]) -> Combination:
            return Combination().add({key: operation(x) for key, x in combination.items()})

        for piece, motion in zip(dual.pieces, dual.motions, strict=True):
            value = self._of(value_in(dual.slow, piece))
            drift = self._of(value_in(dual.slow, motion)) - each(value, system.change)
            rest = each(drift, lambda x: shifted(x, -int(system.problem.clock == "k")))
            rest.add({~key: x * shape for key, x in value.items()})
            rest -= self._of(value_in(dual.rest, piece) + dual.in_classical(piece))
            self.values[dual.rest[min(piece)]] = rest / piece[min(piece)]

    def _series(self, entry: Combination) -> Series:
        total: dict[int, Combination] = defaultdict(Combination)
        floor = -math.inf
        for variable, function in self._of(entry).items():
            if function not in self._expansions:
                lowest = leading(function)[0] - 2 * _DEPTH
                terms = series(function, self.line.shift, lowest - 1)
                self._expansions[function] = (
                    terms,
                    int((lowest * self.unit).floor()) if min(terms) < lowest else -math.inf,
                )
            terms, cut = self._expansions[function]
            floor = max(floor, cut)
            for exponent, coefficient in terms.items():
                total[int((exponent * self.unit).floor())][variable] = coefficient
        return Series([(exponent, total[exponent]) for exponent in sorted(total) if exponent >= floor], floor)

    def at(self, rate: Scalar) -> DualPoints | None:
        found = leading_order(self.entries, self.equalities, rate, self.backend).interior
        if found is None:
            return None
        point = rounded(found.face.lmi, found.face.solved, found.numeric, found.margin.point, (1e-2, 1e-5, 1e-9, 1e-14))
        return (
            self.dual.scenarios({key: at_rate(x, rate).at(point) for key, x in self.values.items()}) if point else None
        )
