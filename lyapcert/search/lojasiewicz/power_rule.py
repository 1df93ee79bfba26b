"""Claims that follow from A(V) <= -gain * V^p with no noise: a polynomial rate if p > 1, and finite time if p < 1."""

from __future__ import annotations

from collections.abc import Iterator

from flint import fmpq

from lyapcert.checker.rules.power import PowerClaim
from lyapcert.exact.elementary import power, time
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import leading, shifts
from lyapcert.model.decays import DecayName
from lyapcert.model.system import System
from lyapcert.search.lmi import Argument
from lyapcert.search.lojasiewicz.descent import Descent

SHARES = (ONE, fmpq(3, 4), fmpq(1, 2), fmpq(1, 8))
"""A function may stay below its leading term for ever. A share of that term lies below it from an early start."""


def by_power_rule(system: System, descent: Descent) -> Iterator[Argument]:
    """Claims that concede more and more, in the progress and then in the start.

    Integrating gives V^(1 - p) >= V(T)^(1 - p) + (p - 1) (P - P(T)) for p > 1, and the reverse for p < 1, where the
    progress P has A(P) <= gain. For a gain like c t^e, take P = c t^(e + 1)/(e + 1). It must tend to infinity, so
    e > -1, and then V falls like t^(-(e + 1)/(p - 1)).
    """
    p, proof = descent.exponent, descent.proof
    order, size = leading(descent.gain)
    if order <= -1:
        return
    decay: DecayName = "polynomial" if p > 1 else "finite_time"
    rate = (order + 1) / (p - 1) / descent.root + leading(proof.weight)[0] if p > 1 else ZERO
    progress = size / (order + 1) * power(time() + max(shifts(descent.gain), default=ZERO), order + 1)
    for start in descent.starts(system):
        for share in SHARES:
            yield proof, PowerClaim(decay, rate, start, power=p, progress=progress * share, root=descent.root)
