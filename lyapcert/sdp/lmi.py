"""Exact homogeneous linear matrix inequalities, and pencils of them in a rate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from lyapcert.exact.linear import ONE, Combination, Subspace
from lyapcert.exact.scalars import Scalar

Position = tuple[Any, Any]
"""Two rows, the lesser first. A row is mostly a `Row`, and may be any key that can be ordered."""

SCALE = 0
"""The variable that must be positive. As the smallest it is never a pivot, and solutions are scaled to make it 1."""


class Row(NamedTuple):
    """A row of an LMI: the one with this number in a numbered block."""

    block: int
    number: int


def times_rate(variable: int) -> int:
    """The key that stands, in the entries of a pencil, for the product of the rate and this variable.

    Variables are numbered from 0, and these keys are negative. So elimination, which solves for the greatest key,
    never divides by the rate while it has a choice.
    """
    return ~variable


def has_rate(key: int) -> bool:
    """Whether the key is that of a product with the rate."""
    return key < 0


def variable_of(key: int) -> int:
    """The variable of a key, with or without the rate."""
    return ~key if key < 0 else key


def at_rate(combination: Combination, rate: Scalar) -> Combination:
    """An entry of a pencil at one rate."""
    if min(combination, default=0) >= 0:
        return combination
    fixed = Combination({key: value for key, value in combination.items() if key >= 0})
    return fixed.add({~key: value for key, value in combination.items() if key < 0}, rate)


def congruence(
    positions: Collection[Position], directions: Iterable[Combination]
) -> dict[Position, list[tuple[Position, Scalar]]]:
    """Each new entry as a sum of old ones, in the basis of the first directions that are independent on these rows."""
    rows, span = {row for position in positions for row in position}, Subspace()
    users = defaultdict(list)
    for direction in (*directions, *(Combination({row: ONE}) for row in rows)):
        direction = Combination({row: x for row, x in direction.items() if row in rows})
        if reduced := span.reduce(direction):
            span.solve(reduced, min(reduced))
            for row, x in direction.items():
                users[row].append((min(reduced), x))
    sums = defaultdict(list)
    for i, j in positions:
        for first, second in {(i, j), (j, i)}:
            for (a, x), (b, y) in product(users[first], users[second]):
                if a <= b:
                    sums[a, b].append(((i, j), x * y))
    return sums


@dataclass(frozen=True)
class Lmi:
    """One sparse symmetric matrix that must be semidefinite, by its upper triangle, and equalities.

    Blocks are the connected parts of the matrix, so a sign constraint is a row that meets no other.
    """

    entries: dict[Position, Combination] = field(default_factory=lambda: defaultdict(Combination))
    equalities: list[Combination] = field(default_factory=list)

    def at(self, rate: Scalar) -> Lmi:
        """The ordinary LMI that a pencil is at this rate."""
        entries = {position: at_rate(entry, rate) for position, entry in self.entries.items()}
        return Lmi(entries, [at_rate(equality, rate) for equality in self.equalities])

    def variables(self) -> list[int]:
        """The numbers of those that occur, with or without the rate."""
        keys = set().union(*self.entries.values(), *self.equalities)
        return sorted({key if key >= 0 else ~key for key in keys})

    def values(self, point: Mapping[int, Scalar]) -> dict[Position, Scalar]:
        """The entries of the matrix at this point."""
        return {position: entry.at(point) for position, entry in self.entries.items()}

    def restricted(self, rows: Collection[int]) -> Lmi:
        """The same with every other row required to be zero."""
        kept = {(i, j): entry for (i, j), entry in self.entries.items() if i in rows and j in rows}
        return Lmi(kept, [*self.equalities, *(entry for at, entry in self.entries.items() if at not in kept)])

    def annihilating(self, vectors: Collection[Combination]) -> Lmi:
        """The same with these null vectors. Once its equalities are solved, it has dependent rows."""
        equalities = list(self.equalities)
        for vector in vectors:
            image: dict[int, Combination] = defaultdict(Combination)
            for (i, j), entry in self.entries.items():
                if j in vector:
                    image[i].add(entry, vector[j])
                if i in vector and i != j:
                    image[j].add(entry, vector[i])
            equalities.extend(image.values())
        return Lmi(self.entries, equalities)

    def without_dependent_rows(self) -> Lmi:
        """A row that is the same combination of others at every point adds nothing, and makes its block singular."""
        rows: dict[int, Combination] = defaultdict(Combination)
        for (i, j), entry in self.entries.items():
            rows[i].update({(j, key): value for key, value in entry.items()})
            rows[j].update({(i, key): value for key, value in entry.items()})
        span, kept = Subspace(), set()
        for label, row in rows.items():
            if row := span.reduce(row):
                span.solve(row, max(row))
                kept.add(label)
        return Lmi({at: entry for at, entry in self.entries.items() if kept.issuperset(at)}, self.equalities)

    def kernel_on(self, rows: Collection[int]) -> Combination | None:
        """The null vector that the principal submatrix on these rows has at every point, if there is just one."""
        equations: dict[Position, Combination] = defaultdict(Combination)
        for i, j in product(rows, repeat=2):
            for key, value in self.entries.get((min(i, j), max(i, j)), Combination()).items():
                equations[j, key][i] = value
        kernel = Subspace(equations.values()).basis(rows)
        return kernel[0] if len(kernel) == 1 else None

    def eliminated(self) -> tuple[Lmi, Subspace]:
        """The pencil without those equalities that can be solved at every rate, and the way back to its variables."""
        timed = {~key for part in (*self.entries.values(), *self.equalities) for key in part if key < 0}
        solved, left = Subspace(), []
        for equality in sorted(self.equalities, key=len):
            if not (equality := solved.reduce(equality)):
                continue
            if max(equality) < 0:
                equality = solved.reduce(Combination({~key: value for key, value in equality.items()}))
            if plain := [key for key in equality if key > SCALE and key not in timed]:
                solved.solve(equality, max(plain))
            elif equality and min(equality) >= 0:
                timed.update(equality)
                solved.solve(equality, max(equality))
                solved.solve(Combination({~key: value for key, value in equality.items()}), ~max(equality))
            else:
                left.append(equality)
        entries = {position: reduced for position, entry in self.entries.items() if (reduced := solved.reduce(entry))}
        return Lmi(entries, [reduced for equality in left if (reduced := solved.reduce(equality))]), solved


class LmiBuilder:
    """Collects an LMI or a pencil, by what each variable adds to its matrices and equations, or by whole conditions.

    A key is a variable, or `times_rate` of one. The caller numbers the variables and the blocks.
    """

    def __init__(self) -> None:
        self.entries: dict[Position, Combination] = defaultdict(Combination)
        self.equations: dict[Hashable, Combination] = defaultdict(Combination)

    def add_entry(self, block: int, i: int, j: int, key: int, coefficient: Scalar) -> None:
        """Add coefficient * key to the entry (i, j), with i <= j, of a block that must be semidefinite."""
        self.entries[Row(block, i), Row(block, j)].add({key: coefficient})

    def add_to_equation(self, name: Hashable, key: int, coefficient: Scalar) -> None:
        """Add coefficient * key to the sum of this name, which must be zero."""
        self.equations[name].add({key: coefficient})

    def nonnegative(self, row: Row, value: Combination) -> None:
        """Require value >= 0, on a row of its own."""
        self.entries[row, row].add(value)

    def zero(self, value: Combination) -> None:
        """Require value = 0."""
        self.equations[object()].add(value)

    def lmi(self) -> Lmi:
        """What was collected, without the entries and equations that are identically zero."""
        entries = {position: entry for position, entry in self.entries.items() if entry}
        return Lmi(entries, [equation for equation in self.equations.values() if equation])
