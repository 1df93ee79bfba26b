"""Time, continuous or discrete, and the kinds of decay that it has.

Code that depends on the kind of time asks the clock what to do, and never which clock it is.
"""

from abc import ABC, abstractmethod
from typing import Literal

from lyapcert.exact.linear import ONE
from lyapcert.exact.scalars import Scalar, derivative, shifted

DecayName = Literal["exponential", "geometric", "stretched", "polynomial", "finite_time"]


class Clock(ABC):
    """How a function of time changes, and at which times the inequalities of a proof are imposed."""

    name: Literal["t", "k"]
    step: int
    """The time that one step takes: 0 for a flow and 1 for an iteration."""
    imposes_at_start: bool
    """Whether the equations hold at the start itself. A flow's need not, and so may have a pole there."""
    greatest_contraction: Scalar | None
    """The greatest r for which A(V) <= -r V makes sense with V >= 0, if there is one."""
    constant_decay: DecayName
    """The decay that a constant contraction gives."""

    @property
    def decays(self) -> tuple[DecayName, ...]:
        """The kinds of decay that have a rate, the fastest first."""
        return self.constant_decay, "stretched", "polynomial"

    @abstractmethod
    def change(self, function: Scalar) -> Scalar:
        """The generator on a function of time: its derivative, or its forward difference."""

    def next(self, function: Scalar) -> Scalar:
        """The function one step later. The product rule is A(u V) = A(u) V + next(u) A(V) for every clock."""
        return shifted(function, self.step) if self.step else function

    def previous(self, function: Scalar) -> Scalar:
        """The inverse of `next`."""
        return shifted(function, -self.step) if self.step else function


class ContinuousTime(Clock):
    """The time t of a flow or an SDE."""

    name, step, imposes_at_start, greatest_contraction, constant_decay = "t", 0, False, None, "exponential"

    def change(self, function: Scalar) -> Scalar:
        """The derivative."""
        return derivative(function)


class DiscreteTime(Clock):
    """The count k of an iteration."""

    name, step, imposes_at_start, greatest_contraction, constant_decay = "k", 1, True, ONE, "geometric"

    def change(self, function: Scalar) -> Scalar:
        """The forward difference."""
        return self.next(function) - function


CLOCKS: dict[str, Clock] = {clock.name: clock for clock in (ContinuousTime(), DiscreteTime())}
"""By the letter that a problem uses for its time."""
