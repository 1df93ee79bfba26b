"""The families of time-dependent V for one problem, each built once, and what a search reached in one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

from flint import fmpq

from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import leading
from lyapcert.model.decays import DecayName
from lyapcert.model.forms import ATOM, Form
from lyapcert.model.system import System
from lyapcert.search.lmi import nested_unknowns
from lyapcert.search.time_varying.differential import Differential, differential
from lyapcert.search.time_varying.expansion import Ansatz, Expansion
from lyapcert.search.time_varying.exponents import timeline

WHOLE = -1


@dataclass(frozen=True)
class Reach:
    """For large t, V contracts at rate * s^-shape with noise of this order, relative to the measure's weight."""

    ansatz: Ansatz
    rate: float
    noise: fmpq | None

    def noise_exponent(self) -> fmpq | None:
        """The noise's share of the bound falls like s^-this; None without noise."""
        return None if self.noise is None else -self.noise - self.ansatz.shape

    def tends_to_zero(self) -> bool:
        return self.noise is None or self.noise + self.ansatz.shape < 0

    def is_limited_by_noise(self) -> bool:
        limit = self.noise_exponent()
        return limit is not None and limit > 0 and (self.ansatz.shape < 1 or float(limit) < self.rate * (1 - 1e-7))

    def value(self) -> float:
        return float(self.noise_exponent() or 0) if self.is_limited_by_noise() else self.rate


class Families:
    """Numbered from the plainest up to WHOLE."""

    def __init__(self, system: System) -> None:
        self.system, self.line = system, timeline(system)
        self._unknowns = nested_unknowns(system)
        self.expansion = cache(self._expansion)
        self._equations = cache(self._differential)

    def numbers(self) -> range:
        return range(-len(self._unknowns), 0)

    def is_empty(self) -> bool:
        return self._equations(WHOLE, None) is None

    def decay(self, shape: fmpq) -> DecayName:
        return self.system.clock.decays[0 if shape == 0 else 2 if shape == 1 else 1]

    def orders(self) -> list[fmpq | None]:
        """The powers of s by which a given V may exceed the measure: those of its terms and Schur complements."""
        if (given := self.system.given) is None:
            return [None]
        orders = {term: leading(x)[0] for term, x in given.items()}
        schur = {2 * orders[i, j] - orders[k, k] for i, j in orders if i != ATOM for k in (i, j) if (k, k) in orders}
        weight = max((leading(x)[0] for x in self.system.measure.values()), default=ZERO)
        return [order - weight for order in sorted({*orders.values(), *schur}, reverse=True)]

    def _differential(self, family: int, own_order: fmpq | None) -> Differential | None:
        """With an order, the weight is the given V's own factor on the measure, divided by that power of s."""
        [weight, *others] = self._unknowns[family]
        if own_order is not None:
            term, factor = next(iter(self.system.measure.items()), (None, ONE))
            if not (own := (self.system.given or Form()).get(term)) or leading(own / factor)[0] != own_order:
                return None
            weight = replace(weight, piece=own / factor / leading(own / factor)[1] * self.line.power(-own_order))
            if weight.piece == 1:
                return None
        return differential(self.system, [weight, *others])

    def _expansion(
        self, ansatz: Ansatz, family: int = WHOLE, earlier: int = 0, own_weight: bool = False
    ) -> Expansion | None:
        """`earlier` moves the origin of s back by so many steps."""
        equations = self._equations(family, ansatz.order if own_weight else None)
        line = replace(self.line, shift=self.line.shift - earlier)
        return Expansion(self.system, equations, line, ansatz) if equations else None
