"""Improvements of a theorem whose V depends on time, once its rate is settled. They run when the theorem is first read.

The search takes the first proof that it can complete. Here narrower forms of V are tried, with more SDPs, and the
theorem of most use is kept. One that starts late gets a slower bound that holds from the start.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from lyapcert.checker.kernel import Theorem
from lyapcert.errors import ProblemError
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import Scalar, as_rational
from lyapcert.model.system import System
from lyapcert.sdp.recognition import decimal
from lyapcert.search.corollary import revised
from lyapcert.search.lmi import Argument
from lyapcert.search.strategy import OUT_OF_RANGE, Task, is_autonomous
from lyapcert.search.time_varying.all_times import AllTimes
from lyapcert.search.time_varying.ansatz import Ansatz, Family
from lyapcert.search.time_varying.asymptotic_rate import AsymptoticRate
from lyapcert.search.time_varying.families import Families
from lyapcert.search.time_varying.proving import (
    earliest_start,
    early_starts,
    prove,
    sampled_problem,
    special_ansatzes,
    weighted_ansatz,
)
from lyapcert.search.time_varying.refined import RefinedProblem
from lyapcert.search.time_varying.strategy import TimeVaryingStrategy
from lyapcert.search.time_varying.usefulness import Candidate, candidate
from lyapcert.search.time_varying.weaker import strengthened, weaker_system

_FORMS = (
    (Family.MEASURE, True),
    (Family.PLAIN, True),
    (Family.PLAIN, False),
    (Family.VALUES, False),
    (Family.WITHOUT_HESSIAN, True),
    (Family.WHOLE, True),
    (Family.WHOLE, False),
)
"""Each family of V, with whether it is the measure plus squares. They are tried until one gives a short proof, or one
that is not so restricted gives any."""
_SHARES_OF_RATE = (0.9, 0.5, 0.1)
"""Tried in turn for a slower bound from the start."""


def with_plainer_proof(theorem: Theorem, task: Task) -> Theorem:
    """The theorem with the shortest V, the least constant and the earliest start that are found for its rate."""
    if not _is_time_varying(theorem):
        return theorem
    return revised(theorem, _plainest((theorem.proof, theorem.claim), replace(task, system=theorem.system)).part)


def with_bound_from_start(theorem: Theorem, task: Task) -> Theorem:
    """The theorem with a slower bound that holds from the start, if its own starts later and one is found.

    A lower rate of a fast decay beats any polynomial one. Of polynomial rates, the weaker class has the best.
    """
    task = replace(task, system=theorem.system, rate=None)
    if not _is_time_varying(theorem) or _is_early(theorem.system, theorem.claim.start):
        return theorem
    attempts = (_at_lower_rate, _without_strong_convexity)
    for attempt in reversed(attempts) if theorem.claim.decay == "polynomial" else attempts:
        with suppress(ProblemError, *OUT_OF_RANGE):
            if found := attempt(theorem, task):
                return revised(theorem, also=[found.part])
    return theorem


def _is_time_varying(theorem: Theorem) -> bool:
    """Whether it is a theorem with a rate from the time-varying strategy."""
    claim = theorem.claim
    is_constant = is_autonomous(theorem.system) and claim.decay != "polynomial"
    return claim.decay is not None and not is_constant and not theorem.proof.powers


def _is_early(system: System, start: Scalar) -> bool:
    """Whether this is the first possible start or the next, which a proof with negative powers needs."""
    return start <= earliest_start(system, ZERO, may_be_origin=True) + 1


def _plainest(argument: Argument, task: Task) -> Candidate:
    """The best of the argument and its refinements. A given V is left as it is."""
    best, families = candidate(argument, task), Families(task.system)
    with suppress(ProblemError, *OUT_OF_RANGE):
        for family, squares_only in _FORMS if task.system.given is None else ():
            rivals = [candidate(one, task) for one in _refinements(families, argument, family, squares_only, task)]
            best = reduce(lambda best, rival: rival if rival.is_better_than(best) else best, rivals, best)
            if rivals and (best.is_short() or not squares_only):
                break
    return best


def _refinements(
    families: Families, argument: Argument, family: Family, squares_only: bool, task: Task
) -> Iterator[Argument]:
    """Checked proofs of the same decay and rate with one form of V, each from its earliest start."""
    proof, claim = argument
    asymptotic, own = AsymptoticRate.of(proof)
    form = replace(asymptotic.ansatz, family=family, squares_only=squares_only, two_stages=claim.rule != "linear")
    for contraction in [own, asymptotic.contraction_with_room()] if asymptotic.is_limited_by_noise else [own]:
        for ansatz in _with_weights(families, form, contraction):
            if problem := sampled_problem(families, ansatz, asymptotic, contraction, task, RefinedProblem):
                first, *later = early_starts(problem)
                # A proof from the first possible time stays so. Another may start twice as late for a much shorter V.
                starts = {first, *later, as_rational(claim.start), first + 1, first + 2}
                found = AllTimes(problem).from_one_of(sorted(x for x in starts if x <= 2 * claim.start))
                if found and found[1].rate >= claim.rate:
                    yield found[0], replace(found[1], rate=claim.rate)


def _with_weights(families: Families, form: Ansatz, contraction: Scalar) -> list[Ansatz]:
    """The ansatz with each weight that is worth trying: the powers of s, s - 1 and s - 2, and any polynomial."""
    general = weighted_ansatz(families, form, contraction)
    found = [*special_ansatzes(families, general, contraction)]
    if not found or general.weight_exponent.q > 1:
        return [general]
    if found[0].lag and families.lattice.shift >= 2 * found[0].lag:
        found.insert(0, replace(found[0], lag=2 * found[0].lag))
    return found if families.system.noisy else [*found, replace(found[-1], free_weight=True)]


def _at_lower_rate(theorem: Theorem, task: Task) -> Candidate | None:
    """A proof from the start with a share of the rate, and the same floor or none."""
    families, own = Families(task.system), AsymptoticRate.of(theorem.proof)[0]
    for share in _SHARES_OF_RATE if task.system.given is None else ():
        lower = decimal(share * own.value, 2)
        # Where the noise sets the exponent, ask of both the contraction and the noise only what the lower one needs.
        asymptotic = AsymptoticRate(Ansatz(ONE), float(lower), -1 - lower) if own.is_limited_by_noise else own
        found = prove(families, asymptotic, lower, task, may_start_late=False)
        if found and _is_early(task.system, found[1].start):
            return _plainest(found, task)
    return None


def _without_strong_convexity(theorem: Theorem, task: Task) -> Candidate | None:
    """The best theorem of the weaker class, if it starts sooner, as one of this class."""
    if (weaker := weaker_system(task.system)) is None:
        return None
    weak_task = Task(weaker, task.backend)
    found = next(TimeVaryingStrategy(weak_task).propose(), None)
    if found is None or found[1].decay is None or found[1].start >= theorem.claim.start:
        return None
    proof, claim, _ = _plainest(found, weak_task).part
    argument = strengthened((proof, claim), weaker, task.system)
    return argument and candidate(argument, task)
