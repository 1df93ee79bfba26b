"""How a function of time is stored: a sum of radicals over a polynomial and, at times, over a second sum."""

from flint import fmpq

from lyapcert.exact.budget import Unsupported
from lyapcert.exact.time.expansions import first_term
from lyapcert.exact.time.polynomials import ONE, Poly
from lyapcert.exact.time.radicals import Sum, bases, times


class Quotient:
    """terms/(denominator * divisor).

    The denominator is a monic polynomial that shares no factor with all the terms. The divisor is None or a sum of
    several terms, as in 1/(1 + sqrt(t)); conjugates would remove it only at the price of new poles. Without a divisor,
    equal functions have equal parts.
    """

    __slots__ = ("_hash", "denominator", "divisor", "terms")

    def __init__(self, terms: Sum, denominator: Poly = ONE, divisor: Sum | None = None) -> None:
        self.terms, self.denominator, self.divisor = terms, denominator, divisor
        self._hash: int | None = None

    def below(self) -> Sum:
        """The whole denominator."""
        return times(self.divisor, self.denominator) if self.divisor else {(): self.denominator}

    def bases(self) -> set[fmpq]:
        """The c of every t + c under a fractional power."""
        return bases(self.terms, self.divisor or {})

    def order_at(self, t: fmpq) -> fmpq:
        """The exponent e for which the function is like s^e at the time t + s, for small s > 0."""
        if any(t + shift < 0 for shift in self.bases()):
            raise Unsupported(f"a fractional power of a negative number is not a real number, at time {t}")
        return first_term(self.terms, t)[0] - first_term(self.below(), t)[0]
