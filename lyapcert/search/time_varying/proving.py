"""From a rate that holds for large t to a whole proof: which V, weight and start to try, the textbook's first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from flint import fmpq

from lyapcert.checker.proof import Claim
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.positivity import positive, regular
from lyapcert.exact.scalars import Scalar
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.search.lmi import Argument
from lyapcert.search.time_varying.all_times import Finishing
from lyapcert.search.time_varying.expansion import Ansatz, Expansion
from lyapcert.search.time_varying.families import Families, Reach


def prove(families: Families, reach: Reach, rate: Scalar, backend: Backend) -> Argument | None:
    """A proof that V contracts at this rate, with the shape and the noise of the reach."""
    system, shape = families.system, reach.ansatz.shape
    late: list[Finishing] = []
    for family in families.numbers():
        for expansion, is_last in _expansions(families, family, reach, rate):
            ansatz, claim = expansion.ansatz, _claim(families, reach, rate, expansion.line.shift)
            reduced = expansion.reduce(max(rate - ansatz.growth, ZERO) if shape == 1 else rate, reach.noise, backend)
            # Noise near the rate's own order would cost a logarithm, and more than that a faster growth.
            if claim.decay is None or (shape == 1 and reach.tends_to_zero() and not reach.is_limited_by_noise()):
                reduced = expansion.quieter(reduced, -1 - rate - fmpq(1, 20))
            # Where powers of several bases mix, the checker's work grows fast with every term of the proof.
            costly = not expansion.is_finite() and expansion.unit > 1 and ansatz.order is None
            if reduced.interior and costly:
                reduced = expansion.pruned(reduced)
            if reduced.interior is None:
                continue
            starts = _starts(system, claim.shift, at_origin=_may_start_at_origin(system, ansatz))
            # A given V mostly needs one power in each multiplier, and more only let the solver slip between samples.
            depths = [ZERO, None] if ansatz.order is not None else [ZERO if costly else ONE]
            if ansatz.polynomial and (expansion.unit == 1 or not claim.shift):
                depths = [None]
            for depth in depths:
                late.append(Finishing(expansion, reduced, reduced.interior, claim, depth))
                if found := late[-1].early(starts if is_last and depth == depths[-1] else starts[:1]):
                    return found
        # The whole family is slow to sample, and worth it only where the plain one has no proof at all.
        if late:
            break
    attempts = (finishing.eventually(_starts(system, finishing.claim.shift, False)[0]) for finishing in reversed(late))
    return next(filter(None, attempts), None)


def _expansions(families: Families, family: int, reach: Reach, rate: Scalar) -> Iterator[tuple[Expansion, bool]]:
    """Each with whether it is the most general for its growth. The others are worth only the earliest start."""
    line, given = families.line, reach.ansatz.order is not None
    for growth in _growths(families.system, reach, rate):
        ansatz = replace(reach.ansatz, growth=growth, depth=6)
        whole = ansatz.shape == 1 and growth == rate and not given
        # An iteration's weight is most often one step behind its denominators: k with k + 1, and (k + 1)^2 with k + 2.
        behind = families.system.problem.clock == "k" and line.shift >= 1 and line.unit == 1 and (whole or given)
        variants = [(ansatz, 0, True)] * given + [(ansatz, 1, False)] * (behind and given)
        variants += [
            (replace(ansatz, polynomial=True), earlier, False)
            for earlier in (1, 0)[not behind :]
            if whole or (given and families.system.noisy)
        ]
        for index, (variant, earlier, own_weight) in enumerate([*variants, (ansatz, 0, False)]):
            if expansion := families.expansion(variant, family, earlier, own_weight):
                yield expansion, index == len(variants)


def _growths(system: System, reach: Reach, rate: Scalar) -> list[fmpq]:
    """The power of s in the weight. Textbooks put the whole rate there; an iteration stays rational without it."""
    order = reach.ansatz.order
    if order is not None and (reach.ansatz.shape < 1 or order <= rate or not rate):
        return [order]
    if reach.ansatz.shape < 1 or not isinstance(rate, fmpq) or rate > 100:
        return [ZERO]
    return [rate] if system.problem.clock == "t" else [rate, ZERO] if rate.q == 1 else [ZERO]


def _claim(families: Families, reach: Reach, rate: Scalar, shift: fmpq) -> Claim:
    shape, limit = reach.ansatz.shape, reach.noise_exponent()
    if not rate or (limit is not None and limit < 0):
        return Claim(None, ZERO, shift=shift)
    if limit or shape == 1:
        return Claim("polynomial", limit if limit and (shape < 1 or limit < rate) else rate, shift=shift)
    return Claim(families.decay(shape), rate / (1 - shape), shift=shift, stretch=1 - shape)


def _may_start_at_origin(system: System, ansatz: Ansatz) -> bool:
    """Whether V and the contraction can be finite, or integrable, at s = 0."""
    if ansatz.polynomial or ansatz.order is not None or not ansatz.shape:
        return True
    return bool(ansatz.shape < 1) and system.problem.clock == "t"


def _starts(system: System, shift: fmpq, at_origin: bool) -> list[fmpq]:
    """The earliest time at which the equations make sense, and a few later ones."""
    dynamics, closed = system.dynamics, system.problem.clock == "k"
    first = max(fmpq(dynamics.earliest), fmpq((-shift).ceil()))
    for _ in range(40):
        sound = all(regular(x, first, closed) for x in (*dynamics.reciprocals, *system.varying))
        sound = sound and all(positive(x, first, True) for x in dynamics.steps) and dynamics.can_start_at(first)
        if sound and (at_origin or first + shift > 0):
            break
        first = first + 1 if first < 16 else 2 * first
    return [first, *(fmpq(later) for later in (1, 4, 16) if later > first)]
