"""The slowest function of the class that is found. No theorem about the problem has a higher rate than it shows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from lyapcert.checker.kernel import Theorem
from lyapcert.exact.scalars import to_float
from lyapcert.model.decays import DecayName
from lyapcert.model.system import System
from lyapcert.sdp.floats import quietly
from lyapcert.tightness.dual_points import FAILURES
from lyapcert.tightness.slow_functions.flat import creepers
from lyapcert.tightness.slow_functions.functions import Limit
from lyapcert.tightness.slow_functions.linear import LinearSearch
from lyapcert.tightness.slow_functions.lure import Loop
from lyapcert.tightness.slow_functions.oscillation import oscillations
from lyapcert.tightness.slow_functions.rates import Scale
from lyapcert.tightness.slow_functions.spirals import spirals

__all__ = ["Limit", "limit"]

_MET = 1e-5
"""A function this close to the proved rate, as a share of it, ends the search."""


@quietly
def limit(system: System, decay: DecayName | None = None, theorem: Theorem | None = None) -> Limit | None:
    """In this kind of decay, by default the fastest. The theorem tells when to stop, and whether it has a floor."""
    kinds = system.clock.decays
    scale = Scale(decay or kinds[0], theorem.claim.stretch if theorem else None)
    # Noise is left behind by starting far away, which needs a class that looks the same at every scale.
    if scale.decay not in kinds or system.problem.region or (system.powers and system.noisy):
        return None
    loop, best = cache(lambda: Loop(system)), None
    enough = to_float(theorem.claim.rate) * (1 + _MET) if theorem else 0.0
    # Above a floor, the rate speaks of the start being forgotten, and not of the noise.
    noisy = system.noisy and not (theorem and theorem.floor)
    families: list[Callable[[], Iterator[Limit]]] = [
        lambda: _linear(loop(), scale),
        lambda: oscillations(loop(), scale),
        lambda: creepers(loop(), scale, noisy) if scale.decay != kinds[0] or system.varying else iter(()),
        lambda: islice(spirals(loop(), best.rate if best else 1.0), int(scale.decay == kinds[0])),
    ]
    for family in families:
        with suppress(*FAILURES), np.errstate(all="ignore"):
            for found in family():
                if best is None or found.rate < best.rate * (1 - 1e-12):
                    best = replace(found, clock=system.problem.clock)
                if best.rate <= enough:
                    return best
    return best


def _linear(loop: Loop, scale: Scale) -> Iterator[Limit]:
    """In a slower kind of decay, one eigenvalue tells only if it is no decay at all."""
    fastest = loop.system.clock.constant_decay
    if scale.decay == fastest or not loop.system.varying:
        search = LinearSearch(loop)
        if scale.decay == "polynomial":
            yield from search.slow_turns()
        for found in search.limits():
            if scale.decay == fastest or not found.rate:
                yield replace(found, decay=scale.decay)
