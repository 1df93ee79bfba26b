"""Functions of time: sums, products and quotients of constants and rational powers of t + c."""

from __future__ import annotations

from typing import Any

from flint import arb, fmpq, fmpq_poly

from lyapcert.exact.algebraic.numbers import CONSTANT_TYPES, Constant, constant_power, constant_sign
from lyapcert.exact.balls import PRECISION_LOCK, precision
from lyapcert.exact.budget import Unsupported, limit_bits, limit_degree
from lyapcert.exact.printing import ScalarPrinter
from lyapcert.exact.time import expansions, radicals
from lyapcert.exact.time.polynomials import ONE, Poly, content, gcd, moved, poly_bits, polynomial, rational_factor
from lyapcert.exact.time.radicals import Sum, add, multiply, negate, over, times
from lyapcert.exact.time.trees import function_tree
from lyapcert.exact.tree import Node, Symbol


def _reduced(terms: Sum, denominator: Poly, divisor: Sum | None = None) -> Any:
    """The simplest scalar equal to terms/(denominator * divisor), for a monic denominator."""
    if not terms:
        return fmpq(0)
    if denominator.degree():
        common = content(terms.values(), denominator)
        if common.degree():
            terms, denominator = over(terms, common), denominator // common
    degree = denominator.degree()
    for p in terms.values():
        degree = max(degree, p.degree())
    if not degree and divisor is None and len(terms) == 1 and () in terms:
        return terms[()].leading_coefficient()
    limit_degree(degree)
    radicals.limit_terms(len(terms))
    return TimeFunction(terms, denominator, divisor)


def quotient(above: Sum, below: Sum) -> Any:
    """The simplest scalar equal to above/below."""
    if above and len(below) > 1:
        above, below = radicals.cancel(above, below)
    radical, p = next(iter(below.items())) if len(below) == 1 else (min(below), below[min(below)])
    scale = polynomial([1 / p.leading_coefficient()])
    if len(below) == 1:
        inverse, carried = radicals.reciprocal(radical)
        return _reduced(multiply(above, {inverse: scale}), p * scale * carried)
    limit_degree(max(p.degree() for p in below.values()))
    common = content(below.values())
    return _reduced(times(above, scale), common, times(over(below, common), scale))


class TimeFunction:
    """terms/(denominator * divisor), which is not constant.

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

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, TimeFunction):
            if not isinstance(other, CONSTANT_TYPES):
                return NotImplemented
            if not other:
                return self
            terms = add(self.terms, times(self.below(), polynomial([other])))
            return quotient(terms, self.below()) if self.divisor else TimeFunction(terms, self.denominator)
        if self.divisor != other.divisor:
            terms = add(multiply(self.terms, other.below()), multiply(other.terms, self.below()))
            return quotient(terms, multiply(self.below(), other.below()))
        if self.denominator == other.denominator:
            terms, denominator = add(self.terms, other.terms), self.denominator
        else:
            common = gcd(self.denominator, other.denominator)
            missing = other.denominator // common
            terms = add(times(self.terms, missing), times(other.terms, self.denominator // common))
            denominator = self.denominator * missing
        return quotient(terms, times(self.divisor, denominator)) if self.divisor else _reduced(terms, denominator)

    def __mul__(self, other: Any) -> Any:
        if not isinstance(other, TimeFunction):
            if not isinstance(other, CONSTANT_TYPES):
                return NotImplemented
            if not other:
                return fmpq(0)
            return TimeFunction(times(self.terms, polynomial([other])), self.denominator, self.divisor)
        if self.divisor or other.divisor:
            first, second = radicals.cancel(self.terms, other.below()), radicals.cancel(other.terms, self.below())
            return quotient(multiply(first[0], second[0]), multiply(first[1], second[1]))
        return _reduced(multiply(self.terms, other.terms), self.denominator * other.denominator)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> TimeFunction:
        return TimeFunction(negate(self.terms), self.denominator, self.divisor)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, TimeFunction):
            return self * quotient(other.below(), other.terms)
        return self * (fmpq(1) / other) if isinstance(other, CONSTANT_TYPES) else NotImplemented

    def __rtruediv__(self, other: Any) -> Any:
        return quotient(self.below(), self.terms) * other

    def __pow__(self, exponent: int) -> Any:
        if exponent < 0:
            return (1 / self) ** -exponent
        if exponent <= 1:
            return self if exponent else fmpq(1)
        parts = [*self.terms.values(), *self.below().values()]
        degree = int(exponent) * max(p.degree() for p in parts)
        limit_degree(degree)
        limit_bits(int(exponent) * max(map(poly_bits, parts)) * (1 + degree // 32))
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TimeFunction):
            return False if isinstance(other, CONSTANT_TYPES) else NotImplemented
        if self.divisor == other.divisor:
            return self.denominator == other.denominator and self.terms == other.terms
        return multiply(self.terms, other.below()) == multiply(other.terms, self.below())

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(self.leading())
        return self._hash

    def __repr__(self) -> str:
        return ScalarPrinter().text(self.tree("t"))

    def _as_monomial(self) -> tuple[Constant, dict[fmpq, fmpq]]:
        """The coefficient and the exponent of each t + c, if the function is a product of such powers."""
        (radical, p), *others = self.terms.items()
        exponents, missing = dict(radicals.powers(radical)), p.degree() + self.denominator.degree()
        for part, side in ((p, 1), (self.denominator, -1)):
            for root, multiplicity in rational_factor(part).roots():
                exponents[-root] = exponents.get(-root, fmpq(0)) + side * multiplicity
                missing -= multiplicity
        if others or self.divisor or missing:
            raise Unsupported(
                "this fractional power is not supported: its base must be a positive constant times powers of t and "
                "of a*t + b with rational a and b, as in t^(2/3), (2*t + 1)^(-1/2) or sqrt(1/(t*(t + 1)))"
            )
        return p.leading_coefficient(), exponents

    def power(self, exponent: fmpq) -> Any:
        if exponent.q == 1:
            return self ** int(exponent.p)
        coefficient, exponents = self._as_monomial()
        scale = constant_power(coefficient, exponent)
        # sqrt((t - 1)^2) is not t - 1 before t = 1. So wherever the base is positive and t > 0, each factor must be.
        late = [e for shift, e in exponents.items() if shift < 0]
        if len(late) > 1 or any((e / 2).q == 1 for e in late):
            raise Unsupported(
                "this fractional power is not supported: the factors of its base change sign at a positive time, "
                "so take the power of each factor, as in sqrt(t - 1)*sqrt(t - 2)"
            )
        limit_bits(sum(int(abs(e * exponent).ceil()) * shift.height_bits() for shift, e in exponents.items()))
        radical, above, below = radicals.monomial((shift, e * exponent) for shift, e in exponents.items())
        return _reduced({radical: above}, below) * scale

    def is_constant(self) -> bool:
        return False

    def derivative(self) -> Any:
        below = self.below()
        (top_slope, top_scale), (slope, scale) = radicals.differentiate(self.terms), radicals.differentiate(below)
        above = add(times(multiply(top_slope, below), scale), times(multiply(self.terms, slope), -top_scale))
        return quotient(above, times(multiply(below, below), top_scale * scale))

    def shifted(self, steps: int) -> Any:
        offset = fmpq(steps)
        if self.divisor:
            return quotient(radicals.translate(self.terms, offset), radicals.translate(self.below(), offset))
        return TimeFunction(radicals.translate(self.terms, offset), moved(self.denominator, offset))

    def leading(self) -> tuple[fmpq, Constant]:
        exponent, coefficient = expansions.leading_term(self.terms)
        if self.divisor:
            below, scale = expansions.leading_term(self.divisor)
            exponent, coefficient = exponent - below, coefficient / scale
        return exponent - self.denominator.degree(), coefficient

    def sign(self) -> int:
        return constant_sign(self.leading()[1])

    def series(self, shift: fmpq, lowest: fmpq) -> expansions.Series:
        if self.divisor:
            return expansions.quotient_at_infinity(self.terms, self.below(), shift, lowest)
        return expansions.at_infinity(self.terms, self.denominator, shift, lowest)

    def bases(self) -> set[fmpq]:
        return radicals.bases(self.terms, self.divisor or {})

    def shifts(self) -> set[fmpq]:
        return self.bases() | {-root for root, _ in rational_factor(self.denominator).roots()}

    def enclose(self, t: fmpq) -> arb:
        with PRECISION_LOCK:
            return radicals.evaluate(self.terms, t) / radicals.evaluate(self.below(), t)

    def to_float(self, t: fmpq) -> float:
        for bits in (128, 1024, 8192):
            with precision(bits):
                value = self.enclose(t)
            if value.rel_accuracy_bits() > 60:
                return float(value)
        return 0.0 if value.is_finite() and value.contains(0) else float(value)

    def order_at(self, t: fmpq) -> fmpq:
        """The exponent e for which the function is like s^e at the time t + s, for small s > 0."""
        if any(t + shift < 0 for shift in self.bases()):
            raise Unsupported(f"a fractional power of a negative number is not a real number, at time {t}")
        return expansions.first_term(self.terms, t)[0] - expansions.first_term(self.below(), t)[0]

    def value_at(self, t: fmpq) -> Constant | None:
        if self.divisor is None and len(self.terms) == 1 and () in self.terms:
            limit_bits(max(self.denominator.degree(), self.terms[()].degree()) * t.height_bits())
            below = self.denominator(t)
            return self.terms[()](t) / below if below else None
        if order := self.order_at(t):
            return fmpq(0) if order > 0 else None
        above, below = (expansions.evaluated(expansions.first_term(s, t)[1], t) for s in (self.terms, self.below()))
        return above / below

    def tree(self, clock: str) -> Node:
        return function_tree(self.terms, self.denominator, self.divisor, Symbol("clock", clock))


TIME = TimeFunction({(): fmpq_poly([0, 1])})
