"""How a problem depends on time: its origin, its exponents, and the fastest decay that its quadratics allow."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

from flint import acb_mat, fmpq

from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import Scalar, enclose, is_constant, leading, precision, series, shifts
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import Form
from lyapcert.model.system import System
from lyapcert.search.linearised import Quadratic, extreme_quadratics

_LATE = 160
"""Coefficients are frozen at t = 2^_LATE and at its square."""


@dataclass(frozen=True)
class Timeline:
    """Functions are expanded in powers of s = t + shift. `exponents` are those of the data, in steps of 1/`unit`."""

    shift: fmpq
    exponents: tuple[fmpq, ...]
    orders: tuple[fmpq, ...]
    unit: int
    constants: tuple[Scalar, ...]
    noisy: bool
    """Noise enters with the square of a step, so its multipliers need one more step in their exponents."""

    def power(self, exponent: fmpq) -> Scalar:
        return power(TIME + self.shift, exponent) if exponent else ONE

    def sums(self, terms: int) -> list[fmpq]:
        """Sums and differences of at most this many of the exponents."""
        steps = {ZERO, *self.exponents, *(-exponent for exponent in self.exponents)}
        return sorted({sum(choice, ZERO) for choice in combinations_with_replacement(steps, terms)})

    def window(self, width: int, multiplier: bool) -> list[fmpq]:
        """The powers tried for an unknown, relative to the measure's weight, from the top."""
        up, down = max((*self.orders, ZERO)), max((*(-order for order in self.orders if order != -1), ZERO))
        high, low = down + width - 1 + (up if multiplier else 0), -up - 1 - width - multiplier
        fractions = {value - value.floor() for value in self.sums(width + (multiplier and self.noisy))}
        powers = (fraction + whole for fraction in fractions for whole in range(int(low.floor()), int(high.ceil()) + 1))
        return sorted((exponent for exponent in powers if low <= exponent <= high), reverse=True)


def timeline(system: System) -> Timeline:
    dynamics = system.dynamics
    present = [vector for (_, order), vector in dynamics.values.items() if system.problem.clock == "t" or order <= 1]
    points = [sample.point for oracle in dynamics.oracles.values() for sample in oracle.samples[:2]]
    levels = [value for properties in dynamics.properties.values() for known in properties for value in known.values]
    data = [x for part in (*present, *points, system.measure, system.given or Form()) for x in part.values()]
    functions = [x for x in dict.fromkeys([*data, *levels, *dynamics.steps]) if not is_constant(x)]
    origins = sorted(set().union(*map(shifts, functions))) or [ZERO]

    def length(shift: fmpq) -> tuple[int, int]:
        lengths = [(leading(x)[0].q != 1, len(series(x, shift, leading(x)[0] - 4))) for x in functions]
        return sum(count for fractional, count in lengths if fractional), sum(count for _, count in lengths)

    shift = min(origins, key=length)
    expansions = [series(x, shift, leading(x)[0] - 1) for x in functions]
    exponents = sorted({exponent for expansion in expansions for exponent in expansion if exponent})
    orders = sorted({max(expansion) for expansion in expansions} | {e for e in exponents if e >= -1})
    constants = [*(x for x in (*data, *levels) if is_constant(x) and x), *(x for e in expansions for x in e.values())]
    unit = math.lcm(*(int(exponent.q) for exponent in exponents))
    return Timeline(
        shift, tuple(exponents), tuple(orders), unit, tuple(dict.fromkeys(map(abs, constants))), system.noisy
    )


def fastest_shape(system: System, line: Timeline) -> tuple[fmpq, float | None] | None:
    """(g, c) if the slowest quadratic contracts like c t^-g with g < 1, where c < 0 if it grows; otherwise None.

    For g < 1 the coefficients change too slowly to matter, so eigenvalues at frozen times tell.
    """
    shapes = [_frozen_shape(quadratic, line) for quadratic in extreme_quadratics(system)]
    if not shapes:
        return ZERO, None
    known = [shape for shape in shapes if shape]
    if growing := [shape for shape in known if shape[1] < 0]:
        return growing[0]
    return max(known, key=lambda shape: (shape[0], -shape[1])) if len(known) == len(shapes) else None


def _frozen_shape(quadratic: Quadratic, line: Timeline) -> tuple[fmpq, float] | None:
    with precision(16 * _LATE):
        rates = []
        for time in (fmpq(2) ** _LATE, fmpq(4) ** _LATE):
            matrix = [[enclose(form.get(term, ZERO), time) for term in quadratic.terms] for form in quadratic.generator]
            rates.append(-max(value.real.mid() for value in acb_mat(matrix).eig(algorithm="approx")))
        if not rates[0] * rates[1] > 0:
            return None
        slope = float((rates[0] / rates[1]).log()) / (_LATE * math.log(2))
        exponent = min(line.sums(3), key=lambda candidate: abs(float(candidate) - slope))
        if exponent >= 1 or abs(float(exponent) - slope) > 0.02:
            return None
        return exponent, float(rates[1] * enclose(fmpq(4) ** _LATE) ** enclose(exponent))
