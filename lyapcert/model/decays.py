"""The kinds of decay that have a rate. Each is a function D of s = t + shift, with A(D) >= -contraction * D."""

from abc import ABC, abstractmethod
from typing import Literal

from flint import fmpq

from lyapcert.exact.elementary import power, time
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import Scalar, Unsupported
from lyapcert.model.sentences import Value
from lyapcert.model.syntax import Node, Operation, Symbol, difference

DecayName = Literal["exponential", "geometric", "stretched", "polynomial", "finite_time"]

_FINEST_EXPONENT = 10**4
"""The greatest denominator of an exponent that is merged with the other functions of time in a bound."""
_GREATEST_EXPONENT = 12
"""A greater one stays apart too: with it, (k + 4)^-200 would be multiplied out."""


class Decay(ABC):
    """One kind of decay. `speed` is its rate or, if it is polynomial, the exponent that the weight does not give."""

    name: DecayName

    def __init__(self, clock: str) -> None:
        self.time = Symbol("clock", clock)

    def elapsed(self, start: Scalar) -> Node:
        """t - start"""
        return difference(self.time, Value(start)) if start else self.time

    @staticmethod
    @abstractmethod
    def contraction(speed: Scalar, shift: fmpq, stretch: fmpq) -> Scalar:
        """The least r for which A(V) <= -r V gives this decay."""

    @abstractmethod
    def since(self, start: Scalar, speed: Scalar, shift: fmpq, stretch: fmpq) -> tuple[Scalar, list[Node]]:
        """D(t)/D(start), as an exact function times the factors that no scalar can hold."""


class Exponential(Decay):
    """D = exp(-rate t)"""

    name: DecayName = "exponential"

    @staticmethod
    def contraction(speed: Scalar, shift: fmpq, stretch: fmpq) -> Scalar:
        return speed

    def since(self, start: Scalar, speed: Scalar, shift: fmpq, stretch: fmpq) -> tuple[Scalar, list[Node]]:
        return ONE, [_falling(speed, self.elapsed(start))]


class Geometric(Exponential):
    """D = (1 - rate)^k"""

    name = "geometric"

    def since(self, start: Scalar, speed: Scalar, shift: fmpq, stretch: fmpq) -> tuple[Scalar, list[Node]]:
        return ONE, [Operation("power", (Value(1 - speed, "up"), self.elapsed(start)))]


class Stretched(Decay):
    """D = exp(-rate s^stretch). An iteration needs stretch <= 1, and then exp(-x) >= 1 - x gives the contraction."""

    name = "stretched"

    @staticmethod
    def contraction(speed: Scalar, shift: fmpq, stretch: fmpq) -> Scalar:
        return speed * stretch * power(time() + shift, stretch - 1)

    def since(self, start: Scalar, speed: Scalar, shift: fmpq, stretch: fmpq) -> tuple[Scalar, list[Node]]:
        if stretch == 1:
            return ONE, [_falling(speed, self.elapsed(start))]
        now, origin = (Operation("power", (Value(s + shift), Value(stretch))) for s in (time(), start))
        if not start + shift:
            return ONE, [_falling(speed, now)]
        return ONE, [_falling(speed, difference(now, Value(ONE) if start + shift == 1 else origin))]


class Polynomial(Decay):
    """D = s^-q. In an iteration, (1 + 1/s)^-q >= 1 - q/s gives the contraction."""

    name = "polynomial"

    @staticmethod
    def contraction(speed: Scalar, shift: fmpq, stretch: fmpq) -> Scalar:
        return speed / (time() + shift) if speed else ZERO

    def since(self, start: Scalar, speed: Scalar, shift: fmpq, stretch: fmpq) -> tuple[Scalar, list[Node]]:
        if not speed:
            return ONE, []
        growth = (time() + shift) / (start + shift)
        if (
            isinstance(speed, fmpq)
            and speed.q <= _FINEST_EXPONENT
            and speed <= _GREATEST_EXPONENT
            and isinstance(start, fmpq)
        ):
            try:
                return power(growth, -speed), []
            except Unsupported:
                pass  # the root of start + shift has too high a degree
        return ONE, [Operation("power", (Value(growth), Operation("negation", (Value(speed, "down"),))))]


def _falling(rate: Scalar, elapsed: Node) -> Node:
    """exp(-rate * elapsed)"""
    return Operation("exp", (Operation("negation", (Operation("product", (Value(rate, "down"), elapsed)),)),))


DECAYS: dict[str, type[Decay]] = {decay.name: decay for decay in (Exponential, Geometric, Stretched, Polynomial)}
