"""Vectors as combinations of Gram rows, and forms: expressions linear in inner products and scalar atoms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from lyapcert.exact.budget import spend
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.scalars import Scalar, cost

Term = tuple[int, int]
"""(i, j) with i <= j is the inner product of two rows, and (ATOM, n) a scalar such as a function value."""

ATOM = -1
UNIT: Term = (ATOM, 0)
"""The atom that stands for the number 1."""


class _Metered(Combination):
    """Counts its work, at the price of the first coefficient that it touched, which belongs to the oldest row."""

    __slots__ = ()

    def add(self, other: Mapping[Any, Scalar], factor: Scalar = None) -> Self:
        Combination.add(self, other, factor)
        if other:
            spend((2 + len(other)) * cost(self.get(next(iter(other)), factor)))
        return self


class Vector(_Metered):
    __slots__ = ()


class Form(_Metered):
    __slots__ = ()


@dataclass(frozen=True)
class Fact:
    """A form that the assumptions make nonnegative or, if it is an equality, zero."""

    name: str
    form: Form
    equality: bool = False


@dataclass(frozen=True)
class Power:
    """upper >= base^exponent and base >= 0. It is not linear, so only the rules of checker/powers.py use it."""

    name: str
    upper: Form
    base: Form
    exponent: Scalar


@dataclass(frozen=True)
class Sample:
    """A function or operator at one point. An operator has no value, and a function may have no gradient there."""

    name: str
    point: Vector
    gradient: Vector | None
    value: Form | None


def unit_vector(row: int) -> Vector:
    return Vector({row: ONE})


def constant(value: Scalar) -> Form:
    return Form().add({UNIT: value})


def dot(left: Vector, right: Vector) -> Form:
    form = Form()
    for i, factor in left.items():
        form.add({(i, j) if i <= j else (j, i): value for j, value in right.items()}, factor)
    return form


def norm2(vector: Vector) -> Form:
    return dot(vector, vector)
