"""Each unknown as a short sum of powers of s = t + shift, and so each entry of the LMI as a series at infinity."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq

from lyapcert.checker.obligations import blocks
from lyapcert.checker.proof import Proof
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.scalars import Scalar, is_constant, leading, series, shifts, sign
from lyapcert.exact.time.functions import TIME
from lyapcert.model.system import System
from lyapcert.sdp.asymptotic import Leading, Series, in_basis
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.lmi import Position
from lyapcert.search.lmi import SIGNS, label, proof_of
from lyapcert.search.scales import directions
from lyapcert.search.time_varying.differential import CHANGE, RATE, VALUE, Differential, parts, symbol
from lyapcert.search.time_varying.exponents import Timeline

Terms = tuple[list[tuple[int, Scalar]], float]
"""A function's coefficients from the top, and the exponent at which they were cut off."""


@dataclass(frozen=True)
class Ansatz:
    """The contraction is rate * s^-shape, and the weight s^growth."""

    shape: fmpq
    growth: fmpq = ZERO
    width: int = 1
    order: fmpq | None = None
    """For a given V, the power of s by which it exceeds the measure."""
    polynomial: bool = False
    """V has no negative power, so that it can start at s = 0."""
    depth: int = 3
    """How far below the ansatz an infinite series is followed."""


class Expansion:
    """Variables are numbered from the high powers down, so that equalities fix the low ones."""

    def __init__(self, system: System, equations: Differential, line: Timeline, ansatz: Ansatz) -> None:
        self.system, self.equations, self.line, self.ansatz = system, equations, line, ansatz
        denominators = (ansatz.shape, ansatz.growth, ansatz.order or ZERO)
        self.unit = math.lcm(line.unit, *(int(exponent.q) for exponent in denominators))
        self.variables = self._variables()
        """The unknown and the exponent of each."""
        self._span = self.whole(max(e for _, e in self.variables) - min(e for _, e in self.variables) + ansatz.depth)
        self._known: dict[Scalar, Terms] = {}
        self._bases: dict[int, list[tuple[int, Terms]]] = defaultdict(list)
        changes = {
            e: self._terms(system.change(line.power(e))) for e in {e for i, e in self.variables if self._in_v(i)}
        }
        for variable, (index, exponent) in enumerate(self.variables):
            whole = self.whole(exponent)
            self._bases[symbol(VALUE, index)].append((variable, ([(whole, ONE)], -math.inf)))
            if self._in_v(index):
                self._bases[symbol(RATE, index)].append(
                    (~variable, ([(whole - self.whole(ansatz.shape), ONE)], -math.inf))
                )
                self._bases[symbol(CHANGE, index)].append((variable, changes[exponent]))
        lmi = equations.lmi
        factors = {}
        for rows in blocks(lmi.entries):
            inside = (x for (i, _), entry in lmi.entries.items() if i in rows for x in entry.values())
            factors.update(dict.fromkeys(rows, self._denominator(inside)))
        self.entries = {at: self._series(entry, factors[at[0]]) for at, entry in lmi.entries.items()}
        self.equalities = [
            coefficient
            for equality in lmi.equalities
            for _, coefficient in self._series(equality, self._denominator(equality.values())).terms
        ]
        self.noise = self._series(equations.noise, ONE)

    def whole(self, exponent: fmpq) -> int:
        return int((exponent * self.unit).floor())

    def _in_v(self, index: int) -> bool:
        return self.equations.unknowns[index].field == "lyapunov"

    def _variables(self) -> list[tuple[int, fmpq]]:
        ansatz, found = self.ansatz, []
        windows = [
            [e + ansatz.growth for e in self.line.window(ansatz.width, multiplier)] for multiplier in (False, True)
        ]
        if ansatz.shape != 1:
            windows[True] = sorted({*windows[True], *(e - ansatz.shape for e in windows[False])}, reverse=True)
        at_zero = not self.system.noisy or (not self.line.shift and self.system.dynamics.can_start_at(ZERO))
        for index in self.equations.free()[1:]:
            window = windows[not self._in_v(index)]
            if self._in_v(index) and ansatz.order is not None:
                window = [ansatz.growth - ansatz.order]
            elif ansatz.polynomial and (self._in_v(index) or at_zero):
                # A piece that grows may carry a negative power, and multipliers are one derivative lower.
                piece = self.equations.unknowns[index].piece
                lowest = -min(leading(x)[0] for x in piece.values()) if self._in_v(index) else -ONE
                window = [exponent for exponent in window if exponent >= lowest]
            found += [(index, exponent) for exponent in window]
        return [(0, ansatz.growth), *sorted(found, key=lambda pair: (not self._in_v(pair[0]), -pair[1]))]

    def _denominator(self, functions: Iterable[Scalar]) -> Scalar:
        """A product of factors t + c that makes rational functions finite sums of powers of s."""
        factor = ONE
        for function in {x for x in functions if not is_constant(x)}:
            for origin in shifts(function) - {self.line.shift}:
                trial = factor
                for _ in range(5):
                    if origin not in shifts(function * trial):
                        factor = trial
                        break
                    trial = trial * (TIME + origin)
        return factor

    def _terms(self, function: Scalar) -> Terms:
        if is_constant(function):
            return ([(0, function)] if function else []), -math.inf
        if function not in self._known:
            top = leading(function)[0]
            lowest = top - fmpq(self._span, self.unit)
            found = series(function, self.line.shift, lowest - 1)
            floor = self.whole(lowest) if min(found) < lowest else -math.inf
            self._known[function] = (
                sorted(((self.whole(e), x) for e, x in found.items()), key=lambda term: -term[0]),
                floor,
            )
        return self._known[function]

    def _series(self, entry: Combination, factor: Scalar) -> Series:
        products, floor = [], -math.inf
        for key, function in entry.items():
            terms, cut = self._terms(function * factor)
            for variable, (basis, basis_cut) in self._bases[key]:
                if basis:
                    floor = max(floor, cut + basis[0][0], basis_cut + terms[0][0])
                    products.append((variable, terms, basis))
        total: dict[int, Combination] = defaultdict(Combination)
        for variable, terms, basis in products:
            for first, left in basis:
                for second, right in terms:
                    if first + second < floor:
                        break
                    coefficient = total[first + second]
                    coefficient[variable] = (
                        coefficient[variable] + left * right if variable in coefficient else left * right
                    )
        return Series([(exponent, Combination().add(total[exponent])) for exponent in sorted(total)], floor)

    def reduce(self, rate: Scalar, noise_order: fmpq | None, backend: Backend) -> Leading:
        """The leading-order problem at this rate, with no power of the noise above the given one."""
        excess = [
            x
            for e, x in self.noise.terms
            if noise_order is not None and e > (noise_order + self.ansatz.growth) * self.unit
        ]
        problem = [*self.equalities, *excess], rate, backend, self.line.constants[:4]
        reduced = Leading(self.entries, *problem, guessing=False)
        if not (reduced.interior or reduced.refuted):
            reduced = Leading(self._by_scale, *problem)
        return reduced if reduced.interior or reduced.refuted else Leading(self.entries, *problem)

    @cached_property
    def _by_scale(self) -> dict[Position, Series]:
        return in_basis(self.entries, directions(self.system))

    def pruned(self, reduced: Leading) -> Leading:
        """With as few terms of V and as few facts as the leading order allows."""
        for index, unknown in sorted(
            enumerate(self.equations.unknowns), key=lambda pair: (not self._in_v(pair[0]), -pair[0])
        ):
            values = [
                Combination({variable: ONE}) for variable, (owner, _) in enumerate(self.variables) if owner == index
            ]
            if unknown.signed:
                values = [x for _, x in self.entries.get((label(SIGNS, index),) * 2, Series([])).terms]
            if any(map(reduced.reduced, values)) and (fewer := reduced.without(values)).interior:
                reduced = fewer
        return reduced

    def quieter(self, reduced: Leading, order: Scalar) -> Leading:
        """Without those powers of the noise above this order that can be spared."""
        while reduced.interior and (top := self.noise_order(reduced)) is not None and top > order:
            fewer = reduced.without([x for exponent, x in self.noise.terms if exponent == reduced.top(self.noise)])
            if not fewer.interior:
                break
            reduced = fewer
        return reduced

    def is_finite(self) -> bool:
        return all(entry.floor == -math.inf for entry in self.entries.values())

    def noise_order(self, reduced: Leading) -> fmpq | None:
        top = reduced.top(self.noise)
        return None if top is None else fmpq(top, self.unit) - self.ansatz.growth

    def proof(self, point: Mapping[int, Scalar], rate: Scalar) -> Proof:
        line, equations = self.line, self.equations
        contraction = rate * line.power(-self.ansatz.shape)
        functions: dict[int, Scalar] = defaultdict(lambda: ZERO)
        # A given V, the one variable after the weight, stays as it was typed.
        scale = point[1] if self.ansatz.order is not None and sign(point.get(1, ZERO)) > 0 else ONE
        for variable, value in point.items():
            index, exponent = self.variables[variable]
            functions[index] += value / scale * line.power(exponent)
        symbols = {symbol(VALUE, index): function for index, function in functions.items()}
        for index in filter(self._in_v, functions):
            symbols[symbol(RATE, index)] = contraction * functions[index]
            symbols[symbol(CHANGE, index)] = self.system.change(functions[index])
        values = {parts(key)[1]: x for key, x in equations.solved.complete(symbols).items() if parts(key)[0] == VALUE}
        return proof_of(equations.unknowns, values, contraction, equations.noise.at(symbols))

    def of_lyapunov(self) -> Sequence[int]:
        return [variable for variable, (index, _) in enumerate(self.variables) if self._in_v(index)]
