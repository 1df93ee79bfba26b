"""Real algebraic numbers. A constant is an fmpq if it is rational, and an Algebraic otherwise."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from flint import arb, fmpq, fmpq_mat, fmpq_poly, fmpz

from lyapcert.exact.algebraic.fields import RATIONALS, Field, absorb, extend, height, join
from lyapcert.exact.algebraic.roots import isolate, narrow
from lyapcert.exact.balls import PRECISION_LOCK, certain_sign, precision, refine
from lyapcert.exact.budget import MAX_FIELD_DEGREE, Unsupported, limit_bits, limit_field_degree
from lyapcert.exact.printing import ScalarPrinter

Constant = Any  # fmpq | Algebraic
RATIONAL_TYPES = (fmpq, int, fmpz)


def number(field: Field, element: fmpq_poly) -> Constant:
    return Algebraic(field, element) if element.degree() > 0 else element[0]


class Algebraic:
    """An irrational element of a real number field. It is never zero."""

    __slots__ = ("_hash", "element", "field")

    def __init__(self, field: Field, element: fmpq_poly) -> None:
        self.field, self.element = field, element
        self._hash: int | None = None

    def _with(self, other: Algebraic) -> tuple[Field, fmpq_poly, fmpq_poly]:
        if self.field is other.field:
            return self.field, self.element, other.element
        field, own_theta, other_theta = join(self.field, other.field)
        return field, field.substitute(self.element, own_theta), field.substitute(other.element, other_theta)

    def __add__(self, other: Any) -> Constant:
        if isinstance(other, Algebraic):
            field, left, right = self._with(other)
            return number(field, left + right)
        return Algebraic(self.field, self.element + other) if isinstance(other, RATIONAL_TYPES) else NotImplemented

    def __mul__(self, other: Any) -> Constant:
        if isinstance(other, Algebraic):
            field, left, right = self._with(other)
            return number(field, left * right % field.modulus)
        return number(self.field, self.element * other) if isinstance(other, RATIONAL_TYPES) else NotImplemented

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Algebraic:
        return Algebraic(self.field, -self.element)

    def __sub__(self, other: Any) -> Constant:
        return self + -other

    def __rsub__(self, other: Any) -> Constant:
        return -self + other

    def __truediv__(self, other: Any) -> Constant:
        return self * (fmpq(1) / other) if isinstance(other, CONSTANT_TYPES) else NotImplemented

    def __rtruediv__(self, other: Any) -> Constant:
        return Algebraic(self.field, self.field.inverse(self.element)) * other

    def __pow__(self, exponent: int) -> Constant:
        if exponent < 0:
            return (1 / self) ** -exponent
        if exponent <= 1:
            return self if exponent else fmpq(1)
        limit_bits(int(exponent) // self.field.degree // 8)
        half = self ** (exponent // 2)
        limit_bits(2 * bits(half))
        return half * half * self if exponent % 2 else half * half

    def _compare(self, other: Constant) -> int:
        if not isinstance(other, CONSTANT_TYPES):
            raise TypeError(f"cannot order a number and a {type(other).__name__}")
        with precision(128):  # most comparisons need no common field
            quick = certain_sign(self.enclose() - ball(other))
        return quick or constant_sign(self - other)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Algebraic):
            return False if isinstance(other, RATIONAL_TYPES) else NotImplemented
        return self.element == other.element if self.field is other.field else self._compare(other) == 0

    def __hash__(self) -> int:
        if self._hash is None:  # the mean of the conjugates is the same in every field
            matrix = self.field.matrix(self.element)
            square, size = matrix * matrix, self.field.degree
            self._hash = hash(tuple(sum(m[i, i] for i in range(size)) / size for m in (matrix, square)))
        return self._hash

    def __lt__(self, other: Constant) -> bool:
        return self._compare(other) < 0

    def __le__(self, other: Constant) -> bool:
        return self._compare(other) <= 0

    def __gt__(self, other: Constant) -> bool:
        return self._compare(other) > 0

    def __ge__(self, other: Constant) -> bool:
        return self._compare(other) >= 0

    def __abs__(self) -> Algebraic:
        return self if self.sign() > 0 else -self

    def __float__(self) -> float:
        quick = self.enclose()
        return float(quick if quick.rel_accuracy_bits() >= 50 else self.approximation(64))

    def __repr__(self) -> str:
        from lyapcert.exact.time.trees import constant_tree

        return ScalarPrinter().text(constant_tree(self))

    def sign(self) -> int:
        return certain_sign(self.enclose()) or refine(lambda: certain_sign(self.field.ball(self.element)))

    def enclose(self) -> arb:
        with PRECISION_LOCK:
            return self.field.ball(self.element)

    def approximation(self, accuracy: int) -> arb:
        """A ball with at least this many correct bits."""
        return refine(lambda: found if (found := self.enclose()).rel_accuracy_bits() >= accuracy else None)


CONSTANT_TYPES = (fmpq, int, Algebraic, fmpz)


def ball(x: Constant) -> arb:
    return x.enclose() if isinstance(x, Algebraic) else arb(x)


def constant_sign(x: Constant) -> int:
    return x.sign() if isinstance(x, Algebraic) else 1 if x > 0 else -1 if x else 0


def bits(x: Constant) -> int:
    return height(x.element) if isinstance(x, Algebraic) else fmpq(x).height_bits()


def common_field(values: Sequence[Constant]) -> tuple[Field, list[fmpq_poly]]:
    """One field that holds all the values, and the values as its elements."""
    field = RATIONALS
    for value in values:
        if isinstance(value, Algebraic):
            field = join(field, value.field)[0]

    def element(value: Constant) -> fmpq_poly:
        if not isinstance(value, Algebraic):
            return fmpq_poly([value])
        return field.substitute(value.element, absorb(field, value.field)[2])

    return field, [element(value) for value in values]


def multiplication_matrices(values: Iterable[Constant]) -> list[fmpq_mat]:
    """The regular representation: rational matrices that add and multiply as the values do."""
    field, elements = common_field(list(values))
    return [field.matrix(element) for element in elements]


def minimal_polynomial(x: Constant) -> fmpq_poly:
    """Monic and irreducible."""
    repeated = multiplication_matrices([x])[0].charpoly()
    return repeated // repeated.gcd(repeated.derivative())


def split_power(n: fmpz, order: int) -> tuple[fmpz, fmpz]:
    """(a, b) with n = a^order * b for n > 0, and b as small as a quick factorisation makes it."""
    outside = fmpz(1)
    for factor, multiplicity in n.factor() if n.bit_length() <= 64 else n.factor(trial_limit=1000):
        root = factor.root(order)
        outside *= root**multiplicity if root**order == factor else factor ** (multiplicity // order)
    return outside, n // outside**order


def _positive_root(field: Field, base: fmpq_poly, order: int) -> Constant:
    limit_field_degree(order)
    return number(*extend(field, (tuple((-base).coeffs()), *[()] * (order - 1), (1,)), None))


@lru_cache(maxsize=1024)
def _rational_root(top: fmpz, bottom: fmpz, order: int) -> Constant:
    for divisor in range(2, min(order, max(top, bottom).bit_length()) + 1):
        if order % divisor == 0 and all(n.root(divisor) ** divisor == n for n in (top, bottom)):
            return _rational_root(top.root(divisor), bottom.root(divisor), order // divisor)
    if order == 1 or top == bottom:
        return fmpq(top, bottom)
    limit_field_degree(order)
    (above, top), (below, bottom) = split_power(top, order), split_power(bottom, order)
    scale = fmpq(above, below)
    if order == 2:
        return scale / bottom * _positive_root(RATIONALS, fmpq_poly([top * bottom]), 2)
    if top == 1:
        return scale / _positive_root(RATIONALS, fmpq_poly([bottom]), order)
    return scale * _positive_root(RATIONALS, fmpq_poly([top]) / bottom, order)


def constant_power(base: Constant, exponent: fmpq) -> Constant:
    whole, order = int(exponent.p), int(exponent.q)
    if not isinstance(base, Algebraic):
        base = fmpq(base)
    if order > 1 and base:
        if base < 0:
            raise Unsupported("a fractional power of a negative number is not a real number")
        limit_bits(bits(base))
        if isinstance(base, Algebraic):
            base = _positive_root(base.field, base.element, order)
        else:
            base = _rational_root(base.p, base.q, order)
    if isinstance(base, Algebraic):
        return base**whole
    if base in (0, 1, -1):  # the exponent may be too large for flint
        if not base and whole < 0:
            raise ZeroDivisionError("a negative power of zero")
        return base ** (2 - whole % 2) if whole else fmpq(1)
    limit_bits(abs(whole) * (base.height_bits() - 1))
    return base**whole


def _real_roots(polynomial: fmpq_poly) -> list[tuple[fmpq_poly, int, fmpq]]:
    """Each distinct real root as its irreducible monic factor, its rank there and an approximation."""
    if polynomial.degree() < 1:
        raise Unsupported("a constant polynomial has no root")
    limit_field_degree(polynomial.degree(), 2 * MAX_FIELD_DEGREE)
    limit_bits(polynomial.degree() ** 2 * height(polynomial) // 8)
    factors = [factor / factor.leading_coefficient() for factor, _ in polynomial.factor()[1]]
    return [(p, rank, narrow(p, interval, 64)[0]) for p in factors for rank, interval in enumerate(isolate(p))]


def _root(factor: fmpq_poly, rank: int) -> Constant:
    if factor.degree() == 1:
        return -factor[0]
    limit_field_degree(degree := factor.degree())
    centre = -factor[degree - 1] / degree
    centred = factor(fmpq_poly([centre, 1])).coeffs()
    if not any(centred[1::2]):  # the roots are centre ± sqrt(y), which reads better
        inner, pairs = fmpq_poly(centred[::2]), len(isolate(factor)) // 2
        side, outer_pairs = (-1, rank) if rank < pairs else (1, 2 * pairs - 1 - rank)
        return centre + side * constant_power(_root(inner, len(isolate(inner)) - 1 - outer_pairs), fmpq(1, 2))
    return number(*extend(RATIONALS, tuple((c,) for c in factor.coeffs()), rank))


def real_root(polynomial: fmpq_poly, near: float) -> Constant:
    """The real root closest to `near`."""
    roots, target = _real_roots(polynomial), fmpq(*near.as_integer_ratio())
    if not roots:
        raise Unsupported("the polynomial has no real root")
    factor, rank, _ = min(roots, key=lambda root: abs(root[2] - target))
    return _root(factor, rank)


def nth_real_root(coefficients: Sequence[Any], index: int) -> Constant:
    """Of the distinct real roots of c0 + c1 x + ..., the one with `index` smaller ones."""
    roots = sorted(_root(factor, rank) for factor, rank, _ in _real_roots(fmpq_poly(list(coefficients))))
    if not 0 <= index < len(roots):
        raise Unsupported(f"the polynomial has {len(roots)} real roots, which are numbered from 0")
    return roots[int(index)]
