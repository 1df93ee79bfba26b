"""Tangents to the powers under any constant dynamics, such as momentum, where V is more than a function value.

One V gets two proofs: that it does not increase, and that it contracts if each power gives way to a line through zero.
Their mixture, with a share of the second, is a proof for a tangent of that share of the slope.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from flint import fmpq

from lyapcert.checker.obligations import Remainders, remainders
from lyapcert.checker.proof import Proof
from lyapcert.checker.tangents import power_at_most
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.scalars import Scalar, leading, to_float
from lyapcert.model.forms import Form, Power
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.climb import Climb
from lyapcert.sdp.guessing import decimal, recognised
from lyapcert.sdp.points import Preference
from lyapcert.search.lmi import (
    DECREASE,
    SIGNS,
    STRIDE,
    Cell,
    cells,
    family,
    label,
    lmi_of,
    proof_of,
    table,
    unknowns,
)

_SECOND = 100 * STRIDE
"""Added to the labels of the decrease, it gives those of the proof that V does not increase."""


def intercept_of(slope: Scalar, p: fmpq) -> Scalar:
    """About the least b with y^p >= slope * y - b for all y >= 0, for a slope c or c (t + a)^e."""
    scale, conjugate = leading(slope)[1], p / (p - 1)
    least = math.pow(to_float(scale / p), float(conjugate))
    if not least:
        raise OverflowError("the tangent is too flat for floating point")
    height = recognised(least, 1e-12)
    if height is None or not power_at_most(scale / p, conjugate, height):
        height = decimal(least * (1 + 1e-10), 12)
    return (p - 1) * height * power(slope / scale, conjugate)


@dataclass(frozen=True)
class Mixture:
    """`steep` uses the line through zero, and `level` holds the multipliers of the proof that uses none."""

    steep: Proof
    level: Combination
    exponent: fmpq

    def proof(self, share: Scalar) -> Proof:
        steep = self.steep
        slope = steep.slope * share
        intercept = intercept_of(slope, self.exponent)
        return replace(
            steep,
            contraction=steep.contraction * share,
            noise=steep.noise + sum(steep.powers.values(), ZERO) * intercept,
            decrease=Combination(steep.decrease) * share + self.level * (1 - share),
            slope=slope,
            intercept=intercept,
        )


def mixture(system: System, backend: Backend, powers: list[Power]) -> Mixture | None:
    """For powers of one exponent above 1. The line's slope is of the order that smoothness allows."""
    curvature = next((oracle.high for oracle in system.dynamics.oracles.values() if oracle.high), ONE)
    slope = decimal(to_float(curvature * max(powers[0].upper.values(), default=ONE)) / 2, 1)
    found = unknowns(system, family(system))
    twins = {index: len(found) + index for index, unknown in enumerate(found) if unknown.field == "decrease"}
    shared = dict(enumerate(powers, 2 * len(found)))
    entries = table(system, found)
    for cell, entry in list(entries.items()):
        if label(DECREASE, -1) <= cell[1] < label(DECREASE + 1, -1):
            entries[_second(cell)] = Combination({twins.get(key, key): x for key, x in entry.items() if key >= 0})
    for index, known in shared.items():
        for second, line in ((False, slope), (True, ZERO)):
            part = remainders(system, Proof(powers={known.name: ONE}, slope=line)).decrease
            for cell, value in cells(system, Remainders(Form(), part)):
                entries.setdefault(_second(cell) if second else cell, Combination())[index] = value
    for index in (*shared, *(twin for index, twin in twins.items() if found[index].signed)):
        entries[(label(SIGNS, index),) * 2] = Combination({index: ONE})
    fastest = system.clock.greatest_contraction
    climb = Climb(lmi_of(entries), backend, None if fastest is None else to_float(fastest))
    climb.advance(0.1)
    noise = Combination({index: ONE for index, unknown in enumerate(found) if unknown.field == "noise"})
    for rate, point in climb.points(climb.cheapest(Preference(noise))):
        multipliers = {known.name: point[index] for index, known in shared.items() if index in point}
        level = Combination({found[index].piece: point[twin] for index, twin in twins.items() if twin in point})
        return Mixture(
            replace(proof_of(found, point, rate), powers=multipliers, slope=slope), level, powers[0].exponent
        )
    return None


def _second(cell: Cell) -> Cell:
    row, column = cell
    return (None, column + _SECOND) if row is None else (row + _SECOND, column + _SECOND)
