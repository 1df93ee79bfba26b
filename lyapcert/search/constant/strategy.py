"""The strategy for autonomous problems: the best exponential or geometric rate, with constant coefficients in V."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from flint import fmpq

from lyapcert.exact.scalars import Scalar
from lyapcert.search.constant.attempts import ConstantSearch
from lyapcert.search.linearised import is_flat
from lyapcert.search.lmi import Argument, nested_unknowns, unknowns
from lyapcert.search.ranking import Merit
from lyapcert.search.strategy import Strategy, is_autonomous

_ESTIMATE_ACCURACY = 1e-7
"""Tuning tells rates apart by no less, and the last digits are the ones that need high precision."""
_SAME_FLOOR = 1 + fmpq(2, 10**7)
"""A floor within this factor of another differs from it by no more than the solver's error."""


class ConstantStrategy(Strategy):
    """Applies unless the problem depends on time, or its class holds functions too flat for such a rate."""

    settled = False
    """Whether it has shown that a slower kind of decay is not worth a search."""

    @cached_property
    def search(self) -> ConstantSearch | None:
        """The search over the whole family, if the strategy applies."""
        return ConstantSearch(self.task) if is_autonomous(self.system) and not is_flat(self.system) else None

    def propose(self) -> Iterator[Argument]:
        """The best rate, or the one that the task names."""
        if (search := self.search) is None:
            return
        rate, tried, decay = self.task.rate, self.task.tried, self.system.clock.constant_decay
        yield from self._best(search) if rate is None else self._at(search, rate)
        if search.is_hopeless():
            tried.append("on a quadratic of the class, the measure does not decay")
            # A given V may still bound the measure.
            self.settled = self.system.given is None
        elif rate is not None and search.best:
            tried.append(f"the best {decay} rate found is about {search.best.estimate:.6g}")
            self.settled = True
        else:
            tried.append(f"{decay} decay, with constant coefficients in V")

    def estimate(self) -> Merit:
        """The supremum of the rates, with no exact work."""
        if (search := self.search) is None:
            return Merit()
        self.settled = search.is_hopeless()
        if self.settled or not (best := search.maximised(_ESTIMATE_ACCURACY)):
            return Merit()
        return Merit.of_decay(self.system.clock.constant_decay, best.estimate, not self.system.noisy)

    def is_conclusive(self, found: Merit) -> bool:
        """No decay of an autonomous problem is faster, but for finite time."""
        return self.settled or found.decay is not None

    def _best(self, search: ConstantSearch) -> Iterator[Argument]:
        for proof, claim in search.proofs():
            if proof.noise and claim.rate == search.top:
                yield from self._plainer(claim.rate, claim.offset / proof.weight)
            yield proof, claim

    def _plainer(self, rate: Scalar, floor: Scalar) -> Iterator[Argument]:
        """Proofs of this rate and floor from V = measure, and from the textbook's family.

        With tiny steps the whole family's SDP loses digits of the floor, and buys the last ones with many more terms.
        """
        system, families = self.system, nested_unknowns(self.system)[:-1]
        if system.given is None and system.measure.keys() <= {*system.family}:
            families.insert(0, unknowns(system, [system.measure], only_relevant=True))
        for plain in families:
            for proof, claim in ConstantSearch(self.task, plain).exactly(rate):
                if claim.offset / proof.weight <= floor * _SAME_FLOOR:
                    yield proof, claim

    def _at(self, search: ConstantSearch, rate: Scalar) -> Iterator[Argument]:
        """Proofs of this rate. Where it is too close to the best to be solved for, the best proof serves."""
        if search.top is not None and rate > search.top:
            return
        yield from search.exactly(rate)
        for proof, claim in self._best(search):
            if claim.rate >= rate:
                yield proof, replace(claim, rate=rate)
