"""Real number fields Q(theta), and the smallest one that holds two others.

An element is a rational polynomial in theta, reduced by theta's minimal polynomial, the modulus. So zero is decided
exactly. A field is built as a tower, one root at a time, and keeps one generator by the primitive element theorem. The
tower says which real number theta is, and how elements are printed.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import count
from typing import NamedTuple

from flint import arb, ctx, fmpq, fmpq_mat, fmpq_poly

from lyapcert.exact.algebraic.roots import isolate, narrow
from lyapcert.exact.balls import certain_sign, horner, refine
from lyapcert.exact.budget import Unsupported, height, limit_bits, spend
from lyapcert.exact.scalars import PRECISION_LOCK

THETA = fmpq_poly([0, 1])
MAX_FIELD_DEGREE = 32  # five independent square roots; adjoining a root costs the cube of the degree


def limit_field_degree(degree: int, limit: int = MAX_FIELD_DEGREE) -> None:
    """Refuse a field of this degree. A step on the way to a field may be given a higher limit."""
    if degree > limit:
        raise Unsupported(
            "the roots of numbers are too many or too high to keep exact: "
            f"together they may have degree {MAX_FIELD_DEGREE}, as five square roots do"
        )


def columns(elements: list[fmpq_poly], size: int) -> fmpq_mat:
    """The matrix whose columns are the first `size` coefficients of the elements."""
    return fmpq_mat([[element[i] for element in elements] for i in range(size)])


class Generator(NamedTuple):
    """A root of the monic polynomial `relation`, whose coefficients lie in some field.

    With no rank, the relation is y^n - base and the root is the positive one. With a rank, the relation is
    rational and irreducible, and the root is its rank-th smallest real one.
    """

    relation: list[fmpq_poly]
    rank: int | None = None

    def ball(self, field: Field) -> arb:
        """A ball around the root, at the current precision."""
        if self.rank is None:
            return field.ball(-self.relation[0]).root(len(self.relation) - 1)
        polynomial = fmpq_poly([coefficient[0] for coefficient in self.relation])
        low, high = narrow(polynomial, isolate(polynomial)[self.rank], ctx.prec)
        return arb(low).union(arb(high))


class Step(NamedTuple):
    """How a field extends its parent: theta = generator + weight * (the parent's theta)."""

    parent: Field
    generator: Generator
    weight: int
    parent_theta: fmpq_poly  # as an element of the extension


class Field:
    """Q(theta), where `modulus` is theta's minimal polynomial. Only the rationals have no `step`."""

    def __init__(self, modulus: fmpq_poly, step: Step | None) -> None:
        self.modulus, self.step, self.degree = modulus, step, modulus.degree()
        self._theta: dict[int, arb] = {}

    def ball(self, element: fmpq_poly) -> arb:
        """Encloses an element at the current precision. The caller holds the precision lock."""
        if self.step is None:
            return arb(element[0])
        if ctx.prec not in self._theta:
            parent, generator, weight, _ = self.step
            self._theta[ctx.prec] = generator.ball(parent) + weight * parent.ball(THETA)
        return horner(element.coeffs(), self._theta[ctx.prec])

    def sign(self, element: fmpq_poly) -> int:
        """The sign of a nonzero element, from balls that shrink until one excludes zero."""
        with PRECISION_LOCK:
            return certain_sign(self.ball(element)) or refine(lambda: certain_sign(self.ball(element)))

    def minimal_polynomial(self, element: fmpq_poly) -> fmpq_poly:
        """Monic and irreducible. The characteristic polynomial of multiplication by the element is a power of it."""
        repeated = self.matrix(element).charpoly()
        return repeated // repeated.gcd(repeated.derivative())

    def substitute(self, polynomial: fmpq_poly, element: fmpq_poly) -> fmpq_poly:
        """The polynomial's value at an element of this field, by Horner's rule."""
        if element.is_gen():
            return polynomial % self.modulus
        total = fmpq_poly()
        for coefficient in reversed(polynomial.coeffs()):
            total = (total * element + coefficient) % self.modulus
        return total

    def powers(self, element: fmpq_poly, number: int) -> list[fmpq_poly]:
        """1, x, x^2, ... for the element x, `number` of them."""
        result = [fmpq_poly([1])]
        while len(result) < number:
            result.append(result[-1] * element % self.modulus)
        return result

    def inverse(self, element: fmpq_poly) -> fmpq_poly:
        """1/x for a nonzero x: by Euclid's algorithm in a small field, and by a linear system in a large one."""
        limit_bits(self.degree * max(height(element), height(self.modulus)) // 2)
        if self.degree <= 4:
            return element.xgcd(self.modulus)[1]
        return fmpq_poly(self.matrix(element).solve(columns([THETA**0], self.degree)).entries())

    def matrix(self, element: fmpq_poly) -> fmpq_mat:
        """Multiplication by an element, in the basis of theta's powers."""
        return columns([element.left_shift(i) % self.modulus for i in range(self.degree)], self.degree)


RATIONALS = Field(THETA, None)


def _primitive_element(field: Field, relation: list[fmpq_poly]) -> tuple[int, fmpq_poly, fmpq_poly]:
    """A weight such that z = y + weight * theta generates the algebra field[y]/relation.

    Also the polynomial that z satisfies there, and theta as a polynomial in z.
    """
    order = len(relation) - 1
    size = order * field.degree
    for weight in count():
        power = [fmpq_poly([1])] + [fmpq_poly()] * (order - 1)
        rows = []
        for _ in range(size + 1):
            rows.append([part[i] for part in power for i in range(field.degree)])
            power = [
                (lower + weight * THETA * part - power[-1] * coefficient) % field.modulus
                for lower, part, coefficient in zip([fmpq_poly(), *power], power, relation, strict=False)
            ]
        theta = THETA % field.modulus
        targets = fmpq_mat([rows.pop(), [theta[i] for i in range(size)]])
        try:
            top, old_theta = fmpq_mat(rows).transpose().solve(targets.transpose()).transpose().tolist()
        except ZeroDivisionError:
            continue  # only finitely many weights fail
        return weight, THETA**size - fmpq_poly(top), fmpq_poly(old_theta)
    raise AssertionError


def adjoin(field: Field, generator: Generator) -> tuple[Field, fmpq_poly, fmpq_poly]:
    """The smallest extension that holds the generator, and in it the old theta and the generator.

    The new theta is a root of the polynomial from `_primitive_element`. Its minimal polynomial is the one irreducible
    factor that ball arithmetic cannot keep away from zero there.
    """
    size = (len(generator.relation) - 1) * field.degree
    limit_field_degree(size, 5 * MAX_FIELD_DEGREE)
    longest = max(map(height, [field.modulus, *generator.relation]))
    limit_bits(size * size * longest // 16)
    spend(size**3 / 2 * (1 + (size * longest / 1000) ** 1.5))
    weight, polynomial, theta = _primitive_element(field, generator.relation)
    factors = [factor for factor, _ in polynomial.factor()[1]]

    def vanishing_factor() -> fmpq_poly | None:
        point = generator.ball(field) + weight * field.ball(THETA)
        left = [factor for factor in factors if certain_sign(horner(factor.coeffs(), point)) is None]
        return left[0] / left[0].leading_coefficient() if len(left) == 1 else None

    modulus = refine(vanishing_factor)
    limit_field_degree(modulus.degree())
    theta %= modulus
    extension = Field(modulus, Step(field, generator, weight, theta))
    root = (THETA - weight * theta) % modulus
    if extension.degree > field.degree:
        return extension, theta, root
    basis = columns(extension.powers(theta, field.degree), field.degree)
    return field, THETA, fmpq_poly(basis.solve(columns([root], field.degree)).entries())


@lru_cache(maxsize=1024)
def extend(field: Field, relation: tuple[tuple[fmpq, ...], ...], rank: int | None) -> tuple[Field, fmpq_poly]:
    """`adjoin`, remembered so that equal roots share a field."""
    extension, _, root = adjoin(field, Generator([fmpq_poly(list(part)) for part in relation], rank))
    return extension, root


@lru_cache(maxsize=1024)
def absorb(field: Field, other: Field) -> tuple[Field, fmpq_poly, fmpq_poly]:
    """`field` extended by each generator of `other` that it lacks, and in it their two thetas."""
    if other.step is None or other is field:
        return field, THETA, THETA if other is field else fmpq_poly()
    if field.step is not None and field.step.parent is other:
        return field, THETA, field.step.parent_theta
    parent, (relation, rank), weight, _ = other.step
    middle, own_theta, parent_theta = absorb(field, parent)
    top, middle_theta, root = adjoin(middle, Generator([middle.substitute(c, parent_theta) for c in relation], rank))
    return top, top.substitute(own_theta, middle_theta), root + weight * top.substitute(parent_theta, middle_theta)


@lru_cache(maxsize=1024)
def join(first: Field, second: Field) -> tuple[Field, fmpq_poly, fmpq_poly]:
    """A field that holds both, and in it their two thetas. If one holds the other, it is that one."""
    if (first.degree, second.modulus.str()) >= (second.degree, first.modulus.str()):
        return absorb(first, second)
    field, second_theta, first_theta = absorb(second, first)
    return field, first_theta, second_theta
