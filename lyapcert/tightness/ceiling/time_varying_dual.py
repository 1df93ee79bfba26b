"""Dual points that depend on time, for ceilings on sublinear rates and for coefficients that vary.

Each value is a short sum of powers of t with unknown factors, starting at the order that it has on the worst flat
quadratic. The equation of each piece of V is solved exactly, for one value of the point at rest. All else need hold
only at large times, which `sdp.asymptotic` turns into an LMI on the leading terms.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

from flint import fmpq

from lyapcert.checker.ceiling import DualPoints
from lyapcert.exact.elementary import time
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.scalars import Scalar, Unsupported, leading, series
from lyapcert.model.system import System
from lyapcert.sdp.asymptotic import Series, leading_order
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.lmi import SCALE, at_rate, times_rate
from lyapcert.sdp.rounding import rounded
from lyapcert.search.time_varying.exponents import exponent_lattice
from lyapcert.tightness.ceiling.dual import Dual
from lyapcert.tightness.dual_points import scale_times, value_at_point
from lyapcert.tightness.slow_functions.response import natural_orders

MOST_UNKNOWNS = 400
"""With more, the reduction at infinity takes seconds."""
LOWER_POWERS = 2
"""A value has powers down to this far below its natural order."""
EXPANDED_POWERS = 6
"""A coefficient is expanded this far below its leading power. The top terms of an entry may cancel nearly that far."""
ROUNDINGS = 1e-2, 1e-5, 1e-9, 1e-14
"""Relative tolerances, from the one that gives the shortest certificate."""


class TimeVaryingDual:
    """The dual of one problem, for the contraction rate * shape(t) with any rate."""

    def __init__(self, system: System, shape: Scalar, backend: Backend) -> None:
        self.system, self.backend, self.lattice = system, backend, exponent_lattice(system)
        self.dual = dual = Dual(system, system.pieces())
        if any(min(piece) not in dual.rest for piece in dual.pieces):
            raise Unsupported("V has a term that does not move")
        powers = self._powers()
        if len(powers) > MOST_UNKNOWNS:
            raise OverflowError("the dual points have too many unknowns")
        self.denominator = math.lcm(self.lattice.denominator, *(int(exponent.q) for _, exponent in powers))
        self.values: dict[int, Combination] = defaultdict(Combination, {SCALE: scale_times()})
        """Each variable of the dual, as a combination of unknown numbers whose factors are functions of time."""
        for unknown, (variable, exponent) in enumerate(powers, SCALE + 1):
            self.values[variable][unknown] = self.lattice.power(exponent)
        self._solve_for_rest(shape)
        # The checker's condition that the measure does not vanish at the points.
        dual.conditions.nonnegative(dual.slow_measure + dual.rest_measure * time() - scale_times())
        self._expansions: dict[Scalar, tuple[dict[fmpq, Scalar], float]] = {}
        lmi = dual.conditions.lmi()
        self.entries = {position: self._series(entry) for position, entry in lmi.entries.items()}
        self.equalities = [part for equality in lmi.equalities for _, part in self._series(equality).terms]

    def at(self, rate: Scalar) -> Iterator[DualPoints]:
        """Points that should prove this rate to be a ceiling, ever more finely rounded.

        A coarse rounding may make a leading term zero, which leaves the sign to the next term. Only the checker tells.
        """
        found = leading_order(self.entries, self.equalities, rate, self.backend).interior
        if found is None:
            return
        for tolerance in ROUNDINGS:
            if numbers := rounded(found.face.lmi, found.face.solved, found.numeric, found.margin.point, [tolerance]):
                yield self.dual.points({variable: at_rate(x, rate).at(numbers) for variable, x in self.values.items()})

    def _powers(self) -> list[tuple[int, fmpq]]:
        """Each variable of the dual with each exponent that it may have, but for those that will be solved for."""
        dual, order_of = self.dual, natural_orders(self.system)
        # A slow rotation changes its image faster than any quadratic does.
        above = ZERO if all(oracle.is_function for oracle in self.system.dynamics.oracles.values()) else ONE
        solved_for = {dual.rest[min(piece)] for piece in dual.pieces}
        # The other points stand beside the change of the slow one, and so are smaller by a factor of t.
        return [
            (variable, order_of(term) + offset - (0 if point is dual.slow else 1))
            for offset in self.lattice.between(fmpq(-LOWER_POWERS), above, terms=1)
            for point in dual.conditions.points
            for term, variable in point.items()
            if variable not in solved_for
        ]

    def _in_unknowns(self, combination: Combination) -> Combination:
        total = Combination()
        for variable, factor in combination.items():
            total.add(self.values[variable], factor)
        return total

    def _solve_for_rest(self, shape: Scalar) -> None:
        """W(R) = previous(A(W)(S) - change of W(S)) + r W(S) - W(C), solved for the first term of each piece W."""
        dual, clock = self.dual, self.system.clock
        for piece, motion in zip(dual.pieces, dual.motions, strict=True):
            value = self._in_unknowns(value_at_point(dual.slow, piece))
            drift = self._in_unknowns(value_at_point(dual.slow, motion)) - _termwise(clock.change, value)
            rest = _termwise(clock.previous, drift).add({times_rate(key): x * shape for key, x in value.items()})
            # The term that is solved for has no unknowns yet, so this takes off only the others.
            rest -= self._in_unknowns(dual.surplus(piece))
            self.values[dual.rest[min(piece)]] = rest / piece[min(piece)]

    def _series(self, entry: Combination) -> Series:
        """An entry of the LMI as a series at infinity. Exponents are counted in units of one over the denominator."""
        total: dict[int, Combination] = defaultdict(Combination)
        cutoff = -math.inf
        for unknown, function in self._in_unknowns(entry).items():
            terms, known_down_to = self._expansion(function)
            cutoff = max(cutoff, known_down_to)
            for exponent, coefficient in terms.items():
                total[self._in_units(exponent)][unknown] = coefficient
        return Series([(exponent, total[exponent]) for exponent in sorted(total) if exponent >= cutoff], cutoff)

    def _expansion(self, function: Scalar) -> tuple[dict[fmpq, Scalar], float]:
        """The terms of a function, and the exponent below which they are unknown. One that has ended is all known."""
        if function not in self._expansions:
            lowest = leading(function)[0] - EXPANDED_POWERS
            terms = series(function, self.lattice.shift, lowest - 1)
            self._expansions[function] = terms, self._in_units(lowest) if min(terms) < lowest else -math.inf
        return self._expansions[function]

    def _in_units(self, exponent: fmpq) -> int:
        return int((exponent * self.denominator).floor())


def _termwise(operation: Callable[[Scalar], Scalar], combination: Combination) -> Combination:
    return Combination().add({key: operation(factor) for key, factor in combination.items()})
