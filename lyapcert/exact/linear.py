"""Sparse linear combinations with exact coefficients, and Gauss-Jordan elimination on them.

Vectors, quadratic forms and the entries of an LMI are all such combinations; only their keys differ.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self, TypeVar

from flint import fmpq

from lyapcert.exact.scalars import Scalar

ZERO, ONE = fmpq(0), fmpq(1)


class Combination(dict[Any, Scalar]):
    """A sum of keys times nonzero coefficients. Only `add` changes one, and only while it is being built."""

    __slots__ = ()

    def add(self, other: Mapping[Any, Scalar], factor: Scalar | None = None) -> Self:
        """Add factor * other in place."""
        for key, value in other.items():
            if factor is not None:
                value = value * factor
            if key in self:
                value = self[key] + value
            if value:
                self[key] = value
            else:
                self.pop(key, None)
        return self

    def __add__(self, other: Combination) -> Self:
        return type(self)(self).add(other)

    def __sub__(self, other: Combination) -> Self:
        return type(self)(self).add(other, -ONE)

    def __neg__(self) -> Self:
        return type(self)({key: -value for key, value in self.items()})

    def __mul__(self, factor: Scalar | int) -> Self:
        return type(self)({key: value * factor for key, value in self.items()} if factor else ())

    def __truediv__(self, divisor: Scalar | int) -> Self:
        return self * (ONE / divisor)

    def at(self, values: Mapping[Any, Scalar]) -> Scalar:
        """The value at a point; keys that it lacks are zero."""
        return sum((value * values[key] for key, value in self.items() if key in values), ZERO)


Linear = TypeVar("Linear", bound=Combination)


class Subspace:
    """The solutions of homogeneous linear equations, in reduced echelon form.

    Each equation is solved for one key, its pivot. `pivots` writes each pivot in the keys that are still free.
    """

    def __init__(self, equations: Iterable[Combination] = ()) -> None:
        self.pivots: dict[Any, Combination] = {}
        for equation in equations:
            self.impose(equation)

    def copy(self) -> Subspace:
        """A subspace on which more can be imposed without changing this one."""
        twin = Subspace()
        twin.pivots = dict(self.pivots)
        return twin

    def reduce(self, combination: Linear) -> Linear:
        """The same combination in free keys alone."""
        pivots = self.pivots
        solved = [key for key in combination if key in pivots]
        if not solved:
            return combination
        reduced = type(combination)(combination)
        for key in solved:
            reduced.add(pivots[key], reduced.pop(key))
        return reduced

    def impose(self, equation: Combination) -> None:
        """Require equation = 0. The greatest key becomes the pivot, so small keys stay free."""
        if equation := self.reduce(equation):
            self.solve(equation, max(equation))

    def solve(self, reduced: Combination, pivot: Hashable) -> None:
        """Require reduced = 0, with the pivot of the caller's choice."""
        value = reduced * (-ONE / reduced[pivot])
        del value[pivot]
        for key, known in self.pivots.items():
            if pivot in known:
                known = self.pivots[key] = type(known)(known)
                known.add(value, known.pop(pivot))
        self.pivots[pivot] = value

    def complete(self, free: Mapping[Any, Scalar]) -> Combination:
        """The point of the subspace with these free coordinates."""
        return Combination().add({**free, **{key: value.at(free) for key, value in self.pivots.items()}})

    def basis(self, keys: Iterable[Hashable]) -> list[Combination]:
        """One solution for each of the keys that is free."""
        return [self.complete({key: ONE}) for key in keys if key not in self.pivots]
