"""Runs the strategies in turn, and keeps the best theorem that the checker accepts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from lyapcert.checker.kernel import Theorem
from lyapcert.exact.scalars import Scalar, text
from lyapcert.model.system import System, system_of
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.floats import quietly
from lyapcert.search.constant.strategy import ConstantStrategy
from lyapcert.search.lmi import Argument
from lyapcert.search.lojasiewicz.strategy import power_candidates
from lyapcert.search.ranking import Merit, merit
from lyapcert.search.strategy import OUT_OF_RANGE, Strategy, Task, is_autonomous, silent
from lyapcert.search.time_varying.strategy import VaryingSearch


class LojasiewiczStrategy(Strategy):
    def propose(self) -> Iterator[Argument]:
        return power_candidates(self.system, self.backend, self.task.rate)

    def is_conclusive(self, found: Merit) -> bool:
        return found.decay == "finite_time"


class TimeVaryingStrategy(Strategy):
    def propose(self) -> Iterator[Argument]:
        rate, tried = self.task.rate, self.task.tried
        for proof, claim in VaryingSearch(self.system, self.backend, tried, is_autonomous(self.system)).candidates():
            if rate is not None and claim.rate < rate:
                best = f"the best {claim.decay} rate found is {text(claim.rate)}"
                tried.append(best if claim.decay else "the bound does not decay")
                return
            yield proof, claim if rate is None else replace(claim, rate=rate)

    def estimate(self) -> Merit:
        if is_autonomous(self.system) and self.task.rival.speed >= 1:
            return Merit()
        varying = VaryingSearch(self.system, self.backend, [], is_autonomous(self.system))
        if (reach := varying.reach()) is None or (reach.noise_exponent() or 0) < 0:
            return Merit()
        if reach.noise_exponent() or reach.ansatz.shape == 1:
            return Merit.of_decay("polynomial", reach.value(), reach.tends_to_zero())
        stretch = float(1 - reach.ansatz.shape)
        decay = varying.families.decay(reach.ansatz.shape)
        return Merit.of_decay(decay, reach.rate / stretch, reach.tends_to_zero(), stretch)


STRATEGIES: list[type[Strategy]] = [LojasiewiczStrategy, ConstantStrategy, TimeVaryingStrategy]
"""From the fastest kind of decay down. Of two theorems of equal merit, that of the earlier strategy is kept."""


@dataclass(frozen=True)
class Outcome:
    """The best theorem or, if there is none, what failed on the way, in words."""

    theorem: Theorem | None
    tried: tuple[str, ...] = ()


@quietly
def search(
    system: System, backend: Backend, rate: Scalar | None = None, progress: Callable[[str], None] | None = None
) -> Outcome:
    """The best theorem found, or one of the given rate in the best kind of decay."""
    task, theorems = Task(system, backend, rate, progress or silent), []
    for kind in STRATEGIES:
        strategy = kind(task)
        theorems.append(strategy.theorem())
        if strategy.is_conclusive(merit(theorems[-1])):
            break
    if system.problem.memory:
        # The family with memory holds the one without, but its larger SDPs may end a digit short.
        theorems.insert(0, search(system_of(replace(system.problem, memory=0)), backend, rate, progress).theorem)
    best = max(theorems, key=merit)
    return Outcome(best, () if best else tuple(task.tried))


@quietly
def estimated_merit(system: System, backend: Backend, rival: Merit | None = None) -> Merit:
    """About the merit of what `search` would find. It is a guide for tuning, and no theorem.

    Strategies that cannot reach the rival's merit may be left out.
    """
    task, best = Task(system, backend, rival=rival or Merit()), Merit()
    with suppress(*OUT_OF_RANGE):
        for kind in STRATEGIES:
            strategy = kind(task)
            best = max(best, found := strategy.estimate())
            if strategy.is_conclusive(found):
                break
    return best


def estimate(system: System, backend: Backend, fastest_only: bool = False) -> tuple[str, float, bool] | None:
    found = estimated_merit(system, backend, Merit.of_decay("exponential", 0.0, True) if fastest_only else None)
    return (found.decay, found.rate, found.standing == 3) if found.decay else None
