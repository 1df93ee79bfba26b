"""What a certificate holds, as exact values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from flint import fmpq

from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.scalars import Scalar
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import Form

Decay = Literal["exponential", "geometric", "stretched", "polynomial", "finite_time"]


@dataclass(frozen=True)
class Proof:
    """V >= weight * measure and A(V) <= noise - contraction * V, each with the multipliers of its facts.

    The decrease may also use the system's powers, each as the fact upper >= slope * base - intercept.
    """

    lyapunov: Form = field(default_factory=Form)
    weight: Scalar = ZERO
    contraction: Scalar = ZERO
    noise: Scalar = ZERO
    lower_bound: Mapping[str, Scalar] = field(default_factory=dict)
    decrease: Mapping[str, Scalar] = field(default_factory=dict)
    powers: Mapping[str, Scalar] = field(default_factory=dict)
    slope: Scalar = ZERO
    intercept: Scalar = ZERO


@dataclass(frozen=True)
class Claim:
    """The bound that is to follow from a proof. With s = t + shift, and D as `decay` and `rate` say, it is

        E V <= offset + D * (K + logarithm * log(s / s(start))),   K = max(0, (V - offset) / D at the start).

    A claim with no decay has D = 1, and says nothing of where the bound tends. With a power p other than 1 it is

        E V <= max(0, V(start)^(1 - p) + (p - 1) * (progress - progress(start)))^(1/(1 - p)),

    and then V need only be at least (weight * measure)^root.
    """

    decay: Decay | None
    rate: Scalar
    start: Scalar = ZERO
    """Rational or, for a flow over a range, a formula in the parameters."""
    shift: fmpq = ZERO
    stretch: fmpq = ONE
    offset: Scalar = ZERO
    logarithm: Scalar = ZERO
    power: fmpq = ONE
    progress: Scalar = ZERO
    root: fmpq = ONE

    def least_contraction(self, exponent: Scalar) -> Scalar:
        """-D'/D, where D is s^-exponent if polynomial and exp(-rate s^stretch) otherwise."""
        if self.decay == "polynomial":
            return exponent / (TIME + self.shift) if exponent else ZERO
        if self.decay == "stretched":
            return self.rate * self.stretch * power(TIME + self.shift, self.stretch - 1)
        return self.rate
