"""Descent lemmas A(V) <= noise + growth * V - gain * V^p, by exact elimination, so steps may depend on time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.scalars import Scalar, sign
from lyapcert.model.forms import ATOM, UNIT, Form, Power, Term, Vector, norm2
from lyapcert.model.system import System

_MOST_FACTS = 7
_MOST_VISITS = 400


@dataclass(frozen=True)
class Descent:
    """V is the power's base, and `gain` the power's multiplier. Signs are right at large times."""

    power: Power
    multipliers: Mapping[str, Scalar]
    gain: Scalar
    growth: Scalar
    noise: Scalar


def descents(system: System, power: Power) -> Iterator[Descent]:
    """Complete squares in -A(V), the newest row first. A term in the way is cancelled by each fact in turn."""
    if len(power.upper) != 1 or len(power.base) != 1 or not power.base.keys() <= system.motions.keys():
        return
    [upper], [base] = power.upper, power.base
    pending = [(-system.generator(power.base), Combination(), 0)]
    for _ in range(_MOST_VISITS):
        if not pending:
            return
        remainder, multipliers, depth = pending.pop(0)
        rest, obstacle = _without_squares(remainder, upper, base)
        if obstacle is None:
            gain, growth = rest.get(upper, ZERO) / power.upper[upper], -rest.get(base, ZERO) / power.base[base]
            if sign(gain) > 0 and sign(noise := -rest.get(UNIT, ZERO)) >= 0:
                yield Descent(power, multipliers, gain, growth, noise)
        elif depth < _MOST_FACTS:
            for fact in system.facts.values():
                factor = rest[obstacle] / fact.form[obstacle] if obstacle in fact.form else ZERO
                if factor and (fact.equality or sign(factor) > 0):
                    more = Combination(multipliers).add({fact.name: factor})
                    pending.append((rest - fact.form * factor, more, depth + 1))


def _without_squares(form: Form, upper: Term, base: Term) -> tuple[Form, Term | None]:
    """The form less as many squares as come off at once, and the term that stops the next."""
    for term, factor in sorted(form.items(), reverse=True, key=lambda pair: pair[0]):
        if term[0] == ATOM and term not in (UNIT, upper) and (term != base or sign(factor) > 0):
            return form, term
    for row in sorted({row for term in form if term[0] != ATOM for row in term}, reverse=True):
        if (row, row) == upper:
            continue
        crossing = {term: factor for term, factor in form.items() if term[0] != ATOM and row in term}
        pivot = crossing.pop((row, row), ZERO)
        if sign(pivot) < 0 or (crossing and not pivot):
            return form, (row, row) if pivot else max(crossing)
        if pivot:
            others = {sum(term) - row: factor / (2 * pivot) for term, factor in crossing.items()}
            form = form - norm2(Vector({row: ONE, **others})) * pivot
    return form, None
