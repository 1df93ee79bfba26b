"""Why a given V is not certified: the inequality that fails, when, and on which values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from flint import fmpq

from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.rounding import from_float
from lyapcert.exact.scalars import Scalar, is_constant, leading, sign, text, to_float
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import ATOM, UNIT, Fact, Form, Term, constant
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.floats import quietly
from lyapcert.sdp.guessing import decimal
from lyapcert.search.linearised import is_flat
from lyapcert.search.time_varying.exponents import exponent_lattice
from lyapcert.search.time_varying.frozen import frozen_contraction
from lyapcert.tightness.counterexample.witness import Wanted, greatest, readable, scenario_of
from lyapcert.tightness.dual_points import FAILURES

_EARLY, _LATE = (fmpq(1), fmpq(10), fmpq(100)), (fmpq(10**3), fmpq(10**6))
_VERY_LATE, _SMALL = fmpq(10**12), fmpq(1, 1000)


@dataclass(frozen=True)
class Counterexample:
    """Values that satisfy every fact of the problem, exactly, and on which V fails one of its inequalities."""

    inequality: Literal["lower bound", "decrease", "noise", "classical"]
    statement: str
    """The inequality that fails, as text."""
    clock: str
    time: float | None
    """None if nothing depends on time."""
    vectors: Mapping[str, tuple[float, ...]]
    values: Mapping[str, float]
    sides: Mapping[str, float]
    """What the inequality compares, on these values."""
    scenario: Mapping[Term, Scalar]
    """The exact inner products and values."""
    remark: str = ""

    def __str__(self) -> str:
        def point(coordinates: Sequence[float]) -> str:
            listed = ", ".join(f"{x:.9g}" for x in coordinates)
            return listed if len(coordinates) == 1 else f"({listed})"

        when = "" if self.time is None else f" at {self.clock} = {self.time:g}"
        lines = [f"{name} = {point(vector)}" for name, vector in self.vectors.items()]
        lines += [f"{name} = {value:.9g}" for name, value in self.values.items()]
        # Sides that nearly agree get as many digits as tell them apart.
        digits = next((n for n in (6, 10) if len({f"{x:.{n}g}" for x in self.sides.values()}) == len(self.sides)), 15)
        sides = " and ".join(f"{name} = {value:.{digits}g}" for name, value in self.sides.items())
        allowed = "These values" if self.inequality == "classical" else "The facts allow"
        parts = [f"The given V fails {self.statement}{when}. {allowed}", *(f"    {line}" for line in lines)]
        return "\n".join(
            [*parts, f"{'give' if self.inequality == 'classical' else 'where'} {sides}.", self.remark]
        ).strip()


@dataclass(frozen=True)
class _Failure:
    """An inequality fails where the facts hold, the `positive` forms are positive, and `excess` is too, or is zero."""

    inequality: Literal["lower bound", "decrease", "noise", "classical"]
    statement: str
    facts: Sequence[Fact]
    excess: Form
    sides: Mapping[str, Form]
    positive: Sequence[Form] = ()
    strict: bool = True


@quietly
def counterexample(system: System, backend: Backend, rate: Scalar | None = None) -> Counterexample | None:
    """Where the given V fails at this rate, or at every rate. None proves nothing."""
    if system.given is None or system.powers or system.problem.region:
        return None
    with suppress(*FAILURES):
        return next(filter(None, _Refutation(system, system.given, backend).attempts(rate)), None)
    return None


class _Refutation:
    def __init__(self, system: System, given: Form, backend: Backend) -> None:
        self.system, self.given, self.backend = system, given, backend
        self.clock, self.change = system.problem.clock, system.generator(given)
        self.name = {"t": "dV/dt", "k": "V(k+1) - V(k)"}[self.clock]
        if system.dynamics.stochastic:
            self.name = {"t": "dE[V]/dt", "k": "E[V(k+1)] - V(k)"}[self.clock]
        self.facts, self.present = list(system.facts.values()), list(system.present_facts.values())

    def attempts(self, rate: Scalar | None) -> Iterator[Counterexample | None]:
        system, given = self.system, self.given
        if system.problem.psd:
            signs = [Fact("", Form({term: ONE})) for term in given if term[0] == ATOM]
            yield self._shown(
                _Failure("classical", "V >= 0, which psd asks without any fact", signs, -given, {"V": given})
            )
        statement, sides = "V >= c * measure, for every c > 0", {"V": given, "measure": system.measure}
        for strict in (True, False):
            yield self._shown(_Failure("lower bound", statement, self.present, -given, sides, [system.measure], strict))
        order = self._order()
        steady = not system.varying and all(map(is_constant, given.values())) and not is_flat(system)
        if rate is None:
            neutral = self._decrease(-order / TIME)
            yield self._shown(neutral)
            yield self._shown(
                replace(neutral, statement=neutral.statement.replace("<=", "<"), positive=[given], strict=False)
            )
            yield self._shown(self._decrease((_SMALL - order) / TIME))
            return
        missing = (rate - order) / TIME
        yield self._shown(self._decrease(rate if steady else missing))
        if system.dynamics.stochastic and not steady:
            yield self._noise(missing, order - rate - 1)
        # Whatever fails as a polynomial rate fails as a faster one, so that one is read last.
        if not steady and not is_flat(system) and (fastest := frozen_contraction(system, exponent_lattice(system))):
            yield self._shown(self._decrease(rate * (1 - fastest[0]) * power(TIME, -fastest[0])))

    def _decrease(self, contraction: Scalar) -> _Failure:
        size = contraction * sign(contraction)
        short = isinstance(size, fmpq) and size == decimal(to_float(size), 12)
        term = f"{to_float(size):.12g} V" if short else f"({text(size, self.clock)}) V"
        allowed = ("0", f"-{term}", term)[sign(contraction)]
        sides = {self.name: self.change, **({allowed: self.given * -contraction} if contraction else {})}
        if self.system.dynamics.stochastic:
            allowed = ("noise", f"noise - {term}", f"noise + {term}")[sign(contraction)]
        return _Failure(
            "decrease", f"{self.name} <= {allowed}", self.facts, self.change + self.given * contraction, sides
        )

    def _order(self) -> fmpq:
        """The greatest a among V's exponents for which V >= c t^a measure seems to hold."""
        measure = self.system.measure
        weight = max((leading(x)[0] for x in measure.values()), default=ZERO)
        orders = sorted({leading(x)[0] - weight for x in self.given.values()}, reverse=True) or [ZERO]
        small = min((abs(leading(x)[1]) for x in self.given.values()), default=ONE) / 100
        small = small / max((abs(leading(x)[1]) for x in measure.values()), default=ONE)
        for order in orders[:-1]:
            short = measure * (small * power(TIME, order)) - self.given
            if not scenario_of(Wanted(self.present, [short], _VERY_LATE), self.backend):
                return order
        return orders[-1]

    def _noise(self, contraction: Scalar, order: Scalar) -> Counterexample | None:
        """The rate leaves room for noise of the size t^order. At the solution, noise is all that moves V."""
        decrease, states = self._decrease(contraction), self.system.dynamics.states
        facts = [*self.facts, *(Fact("", Form({(row, row): ONE}), equality=True) for row in states)]
        early, late = (greatest(Wanted(facts, [], time, unit=True), decrease.excess, self.backend) for time in _LATE)
        if not (early > 0 and late > 0):
            return None
        growth = math.log(late / early) / math.log(to_float(_LATE[1] / _LATE[0]))
        if growth < to_float(order) + 0.005:
            return None
        statement = f"{decrease.statement}, with noise = O({self.clock}^({text(order)})) as the rate needs,"
        excess, sides = decrease.excess - constant(from_float(0.9 * early)), {"the noise term": decrease.excess}
        found = self._first(_Failure("noise", statement, facts, excess, sides), _LATE[:1])
        return found and replace(found, remark=f"As measured, that term goes like {self.clock}^({growth:.2g}).")

    def _shown(self, failure: _Failure) -> Counterexample | None:
        """A theorem may start late, so a failure counts if it is there late. The earliest is the easiest to read."""
        forms = [failure.excess, *failure.positive, *(fact.form for fact in failure.facts)]
        if all(is_constant(x) for form in forms for x in form.values()):
            found = self._first(failure, [ONE])
            return found and replace(found, time=None)
        if any(scenario_of(self._wanted(failure, time), self.backend) for time in _LATE):
            return self._first(failure, [*_EARLY, *_LATE])
        return None

    def _wanted(self, failure: _Failure, time: fmpq) -> Wanted:
        # Noise is switched off: larger values then make the excess greater than any noise term.
        constants = any(UNIT in form for form in (self.given, *(fact.form for fact in failure.facts)))
        unit = failure.inequality == "noise" or (constants and not self.system.dynamics.stochastic)
        if failure.strict:
            return Wanted(failure.facts, [failure.excess, *failure.positive], time, unit)
        return Wanted([*failure.facts, Fact("", failure.excess)], failure.positive, time, unit)

    def _is_fixed(self, term: Term) -> bool:
        dynamics = self.system.dynamics
        return term[1] in dynamics.fixed_atoms if term[0] == ATOM else term[0] in dynamics.fixed_rows

    def _first(self, failure: _Failure, times: Sequence[fmpq]) -> Counterexample | None:
        system = self.system
        for time in times:
            with suppress(TypeError, *FAILURES):  # A coefficient may have a pole at this time.
                wanted = self._wanted(failure, time)
                if time < system.dynamics.earliest or not (inside := scenario_of(wanted, self.backend)):
                    continue
                found = readable(wanted, inside, self.backend)
                read = {
                    term for form in (*failure.sides.values(), *(fact.form for fact in failure.facts)) for term in form
                }
                read = {term for term in read if term in found.scenario or not self._is_fixed(term)}
                origin = (0.0,) * max(map(len, found.vectors.values()), default=1)
                rows = sorted({row for term in read if term[0] != ATOM for row in term})
                atoms = sorted(term for term in read - {UNIT} if term[0] == ATOM)
                silent = system.dynamics.stochastic and failure.inequality == "decrease"
                return Counterexample(
                    failure.inequality,
                    failure.statement,
                    self.clock,
                    float(time),
                    {system.rows[row]: found.vectors.get(row, origin) for row in rows},
                    {system.name(term): to_float(found.scenario.get(term, ZERO)) for term in atoms},
                    {name: to_float(form.at(found.scenario), time) for name, form in failure.sides.items()},
                    found.scenario,
                    "Multiples of these values exceed any noise term." if silent else "",
                )
        return None
