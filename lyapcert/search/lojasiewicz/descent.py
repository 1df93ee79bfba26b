"""Descent lemmas A(V) <= noise + growth * V - gain * V^p, where V is the base of a power.

They are found by exact elimination and not by an SDP, so steps may depend on time or on parameters that range.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from flint import fmpq

from lyapcert.checker.proof import Proof
from lyapcert.exact.linear import ONE, ZERO, Combination
from lyapcert.exact.positivity import positive, regular
from lyapcert.exact.scalars import Scalar, is_constant, leading, sign, to_float
from lyapcert.model.forms import ATOM, UNIT, Form, Power, Term, Vector, norm2
from lyapcert.model.system import System

_MOST_FACTS = 7
"""In one lemma. That of a noisy proximal gradient step needs fewer."""
_MOST_VISITS = 400
"""The tree of choices grows exponentially with the facts, and the short lemmas come first."""
_DELAYS = (0, *(4**n for n in range(16)))
"""Starts are tried this long after the earliest, up to about 1e9."""


@dataclass(frozen=True)
class Descent:
    """A(V) <= noise + growth * V - gain * V^exponent and V >= (weight * measure)^root, at all large times.

    `proof` holds V, the weight, and the multipliers of both inequalities.
    """

    proof: Proof
    exponent: Scalar
    gain: Scalar
    growth: Scalar
    noise: Scalar
    root: Scalar

    def starts(self, system: System) -> Iterator[fmpq]:
        """Ever later times at which solutions can start, and after which the gain is positive and the noise finite."""
        for start in (fmpq(system.dynamics.earliest + delay) for delay in _DELAYS):
            is_finite = regular(self.noise, start, closed=True)
            if is_finite and positive(self.gain, start, closed=False) and system.dynamics.can_start_at(start):
                yield start


def descents(system: System) -> list[Descent]:
    """The descent lemmas of all the system's powers, the most promising first."""
    found = []
    for power in system.powers.values():
        if _may_be_lyapunov(system, power.base) and (lower_bound := _lower_bound(system, power.base)):
            proof, root = lower_bound
            for multipliers, gain, growth, noise in _decreases(system, power):
                whole = replace(proof, decrease=multipliers, powers={power.name: gain})
                found.append(Descent(whole, power.exponent, gain, growth, noise, root))
    return sorted(found, key=_promise)


def _promise(descent: Descent) -> tuple[Scalar | float, ...]:
    """Less is better: no noise or growth, then the lowest power, the least noise for the gain, the greatest gain."""
    loss = (descent.noise + descent.growth) / descent.gain
    loss_order, loss_size = leading(loss) if loss else (ZERO, ZERO)
    gain_order, gain_size = leading(descent.gain)
    return bool(loss), descent.exponent, loss_order, to_float(loss_size), -gain_order, -to_float(gain_size)


def _ratio(form: Form, other: Form) -> Scalar | None:
    """The positive c with form = c * other, if there is one."""
    if not form or form.keys() != other.keys():
        return None
    factor = form[min(form)] / other[min(form)]
    return factor if sign(factor) > 0 and other * factor == form else None


def _may_be_lyapunov(system: System, form: Form) -> bool:
    """A given V may be multiplied by a constant, and no more."""
    return system.given is None or ((factor := _ratio(system.given, form)) is not None and is_constant(factor))


def _lower_bound(system: System, lyapunov: Form) -> tuple[Proof, Scalar] | None:
    """A proof of V >= (weight * measure)^root from at most one fact or power, and the root."""
    if weight := _ratio(lyapunov, system.measure):
        return Proof(lyapunov, weight), ONE
    term = min(lyapunov)
    for fact in system.present_facts.values():
        factor = lyapunov[term] / fact.form[term] if term in fact.form else ZERO
        if sign(factor) > 0 and (weight := _ratio(lyapunov - fact.form * factor, system.measure)):
            return Proof(lyapunov, weight, lower_bound={fact.name: factor}), ONE
    for power in system.powers.values():
        if power.upper == lyapunov and (weight := _ratio(power.base, system.measure)):
            return Proof(lyapunov, weight), power.exponent
    return None


def _decreases(system: System, power: Power) -> Iterator[tuple[Combination, Scalar, Scalar, Scalar]]:
    """Each (multipliers, gain, growth, noise) with -A(V) = facts + squares + gain * upper - growth * V - noise.

    This is how one proves a descent lemma by hand: complete squares in -A(V) until a term is in the way, cancel that
    term by a multiple of some fact, and go on. The choices of facts are searched breadth first.
    """
    if len(power.upper) != 1 or len(power.base) != 1 or not power.base.keys() <= system.motions.keys():
        return
    [upper], [base] = power.upper, power.base
    pending = deque([(-system.generator(power.base), Combination(), 0)])
    for _ in range(_MOST_VISITS):
        if not pending:
            return
        remainder, multipliers, facts_used = pending.popleft()
        rest, obstacle = _complete_squares(remainder, upper, base)
        if obstacle is None:
            gain, growth = rest.get(upper, ZERO) / power.upper[upper], -rest.get(base, ZERO) / power.base[base]
            if sign(gain) > 0 and sign(noise := -rest.get(UNIT, ZERO)) >= 0:
                yield multipliers, gain, growth, noise
        elif facts_used < _MOST_FACTS:
            for fact in system.facts.values():
                factor = rest[obstacle] / fact.form[obstacle] if obstacle in fact.form else ZERO
                if factor and (fact.equality or sign(factor) > 0):
                    more = Combination(multipliers).add({fact.name: factor})
                    pending.append((rest - fact.form * factor, more, facts_used + 1))


def _complete_squares(form: Form, upper: Term, base: Term) -> tuple[Form, Term | None]:
    """The form less as many squares as come off, the newest row first, and the term that stops the next.

    No term stops it if only the power's `upper`, its `base` and the constant are left.
    """
    for term in sorted(form, reverse=True):
        if term[0] == ATOM and term not in (UNIT, upper) and (term != base or sign(form[term]) > 0):
            return form, term
    for row in sorted({row for term in form if term[0] != ATOM for row in term}, reverse=True):
        if (row, row) == upper:
            continue
        crossing = {term: factor for term, factor in form.items() if term[0] != ATOM and row in term}
        pivot = crossing.pop((row, row), ZERO)
        if sign(pivot) < 0 or (crossing and not pivot):
            return form, (row, row) if pivot else max(crossing)
        if pivot:
            others = {(j if i == row else i): factor / (2 * pivot) for (i, j), factor in crossing.items()}
            form = form - norm2(Vector({row: ONE, **others})) * pivot
    return form, None
