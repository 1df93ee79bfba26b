"""Facial reduction at infinity, for an LMI whose entries are series in a large s.

Let d_i be the top power on diagonal i. If the matrix is semidefinite for large s, entry (i, j) has no power above
(d_i + d_j)/2, which gives linear equations. The coefficients at those powers form the leading matrix, the limit of
D M(s) D with D = diag(s^(-d_i/2)). If that is definite, so is M(s) for all large s. If it has a null vector at every
solution, that vector is made a coordinate, whose d_i falls, and the reduction goes on.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from lyapcert.exact.linear import Combination, Subspace
from lyapcert.exact.scalars import Scalar
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.faces import Face, Interior, examine, forced_zeros
from lyapcert.sdp.lmi import SCALE, Lmi, Position, Row, at_rate, congruence, variable_of
from lyapcert.sdp.numeric import Numeric

_MOST_SOLVES = 12
"""Each lowers at least one diagonal. A reduction that takes more has guessed wrong."""
_THINNEST, _AFTER_RECENTRING = 1e-11, 1e-6
"""A margin of zero comes out below the first. With L/mu = 1e6 a true one can lie between that and the solvers' usual
error, and recentring then makes it clear."""


class Series(NamedTuple):
    """Coefficients by exponent, in rising order. Exponents are whole numbers, and nothing is known below `cutoff`."""

    terms: list[tuple[int, Combination]]
    cutoff: float = -inf


def _combined(parts: Iterable[tuple[Series, int, Scalar]]) -> Series:
    """The sum of series * s^exponent * factor."""
    total: dict[int, Combination] = defaultdict(Combination)
    cutoff = -inf
    for part, step, factor in parts:
        cutoff = max(cutoff, part.cutoff + step)
        for exponent, coefficient in part.terms:
            total[exponent + step].add(coefficient, factor)
    return Series([(exponent, total[exponent]) for exponent in sorted(total) if exponent >= cutoff], cutoff)


def in_basis(entries: Mapping[Position, Series], directions: Iterable[Combination]) -> dict[Position, Series]:
    """The matrix in the basis of the first of these constant directions that are independent."""
    sums = congruence(entries, directions)
    return {position: _combined((entries[at], 0, factor) for at, factor in parts) for position, parts in sums.items()}


def leading_order(
    entries: Mapping[Position, Series],
    equalities: Iterable[Combination],
    rate: Scalar,
    backend: Backend,
    units: Sequence[Scalar] = (),
    guessing: bool = True,
) -> LeadingOrder:
    """Reduce the LMI at one rate. With `guessing`, null vectors are guessed, as simple multiples of the units."""
    face = LeadingOrder(entries, rate, backend, units, Subspace())
    face.reduce(equalities, guessing)
    return face


class LeadingOrder:
    """A face at infinity: the subspace `solved`, and the `entries` without the top terms that vanish on it."""

    def __init__(
        self,
        entries: Mapping[Position, Series],
        rate: Scalar,
        backend: Backend,
        units: Sequence[Scalar],
        solved: Subspace,
    ) -> None:
        self.entries = {position: Series(list(entry.terms), entry.cutoff) for position, entry in entries.items()}
        self.rate, self.backend, self.units, self.solved = rate, backend, units, solved
        self.interior: Interior | None = None
        """A solution with a definite leading matrix, if one was found."""
        self.is_infeasible = False
        """Whether it was plain, before anything was guessed, that there is none."""
        self._imposed: list[Combination] = []
        """The equations of the face, with the rate still a symbol."""
        self._tops: dict[Row, int] = {}

    def reduce(self, equalities: Iterable[Combination], guessing: bool) -> None:
        """Impose the equalities, and go on until the leading matrix can be definite or no way is left."""
        for equality in sorted(equalities, key=len):
            self._impose(equality)
        for guesses in range(_MOST_SOLVES):
            if not self._reduce_exactly():
                self.is_infeasible = not guesses
                return
            lmi = Lmi({at: reduced for at, entry in self._leading_matrix() if (reduced := self.reduced(entry))})
            if (found := _examined(Face(lmi, self.solved), self.backend)) is None or found.is_strict():
                self.interior = found
                return
            self.is_infeasible = not guesses and found.is_empty()
            if not guessing or not (vectors := found.null_vectors(self.units)):
                return
            self._lower_diagonals(vectors)

    def is_undecided(self) -> bool:
        """Whether the reduction ended with neither a solution nor a reason why there is none."""
        return not (self.interior or self.is_infeasible)

    def without(self, values: Iterable[Combination]) -> LeadingOrder:
        """The smaller face on which these values are zero too."""
        face = LeadingOrder(self.entries, self.rate, self.backend, self.units, self.solved.copy())
        face.reduce(values, guessing=True)
        return face

    def reduced(self, coefficient: Combination) -> Combination:
        """A coefficient at the face's rate, in the variables that are still free."""
        return self.solved.reduce(at_rate(coefficient, self.rate))

    def top(self, series: Series) -> int | None:
        """The highest exponent of a series that does not vanish on the face."""
        return next((exponent for exponent, coefficient in reversed(series.terms) if self.reduced(coefficient)), None)

    def pencil(self) -> Lmi:
        """The leading matrix with the same top powers and the same vanishing coefficients, at any rate."""
        zeros = {key for key, value in self.solved.pivots.items() if not value}

        def nonzero(value: Combination) -> Combination:
            return Combination({key: x for key, x in value.items() if variable_of(key) not in zeros})

        entries = {at: nonzero(entry) for at, entry in self._leading_matrix()}
        lmi, _ = Lmi(entries, [*map(nonzero, self._imposed)]).eliminated()
        return Lmi(lmi.entries, _binding(lmi.equalities, set(Lmi(lmi.entries).variables())))

    def _impose(self, coefficient: Combination) -> bool:
        """Make a coefficient zero, and tell whether that is new."""
        if reduced := self.reduced(coefficient):
            self.solved.solve(reduced, max(reduced))
            self._imposed.append(coefficient)
        return bool(reduced)

    def _reduce_exactly(self) -> bool:
        """Impose all that follows from the orders and the signs of the diagonal. False if the weight must be zero."""
        while SCALE not in self.solved.pivots:
            diagonal = self._leading_diagonal()
            if self._bound_cross_terms():
                continue
            if not (zeros := forced_zeros(diagonal)):
                return True
            for row in zeros:
                self._impose(self.entries[row, row].terms.pop()[1])
        return False

    def _leading_diagonal(self) -> dict[Row, Combination]:
        """The leading coefficient of each diagonal entry that is not zero. Their exponents become the d_i."""
        diagonal, self._tops = {}, {}
        for (i, j), (terms, _) in self.entries.items():
            while i == j and terms and i not in diagonal:
                if reduced := self.reduced(terms[-1][1]):
                    diagonal[i], self._tops[i] = reduced, terms[-1][0]
                else:
                    terms.pop()
        return diagonal

    def _bound_cross_terms(self) -> bool:
        """Make zero the powers above (d_i + d_j)/2 in each entry (i, j), and tell whether any was not yet."""
        changed = False
        for (i, j), (terms, _) in self.entries.items():
            while i != j and terms and 2 * terms[-1][0] > self._tops.get(i, -inf) + self._tops.get(j, -inf):
                changed |= self._impose(terms.pop()[1])
        return changed

    def _leading_matrix(self) -> Iterator[tuple[Position, Combination]]:
        for (i, j), (terms, _) in self.entries.items():
            if terms and 2 * terms[-1][0] == self._tops[i] + self._tops[j]:
                yield (i, j), terms[-1][1]

    def _lower_diagonals(self, vectors: list[Combination]) -> None:
        """Make each null vector of the leading matrix a coordinate, and the top power on its diagonal zero."""
        uses = Counter(row for vector in vectors for row in vector)
        for vector in vectors:
            pivot = max(row for row in vector if uses[row] == 1)
            if len(vector) > 1:
                self._replace_row(pivot, vector / vector[pivot])
            terms = self.entries[pivot, pivot].terms
            while terms and terms[-1][0] >= self._tops[pivot]:
                self._impose(terms.pop()[1])

    def _replace_row(self, pivot: Row, vector: Combination) -> None:
        """The congruence that puts the sum of vector[i] s^((d_pivot - d_i)/2) e_i in the place of e_pivot."""

        def entry(i: Row, j: Row) -> Series:
            return self.entries.get((min(i, j), max(i, j)), Series([]))

        parts = [(i, (self._tops[pivot] - self._tops[i]) // 2, x) for i, x in vector.items()]
        met = sorted({row for at in self.entries if not vector.keys().isdisjoint(at) for row in at})
        image = {j: _combined((entry(i, j), exponent, x) for i, exponent, x in parts) for j in met}
        image[pivot] = _combined((image[i], exponent, x) for i, exponent, x in parts)
        self.entries.update({(min(pivot, j), max(pivot, j)): series for j, series in image.items()})


def _examined(face: Face, backend: Backend) -> Interior | None:
    """The face with its margin. One that is positive but thin is solved for again, in a basis centred on its point."""
    found = examine(face, backend)
    if found and not found.is_strict() and found.margin.value > _THINNEST:
        numeric = Numeric(face.lmi, backend)
        numeric.recentre(found.margin.primal)
        if (margin := numeric.margin()) and margin.value > _AFTER_RECENTRING:
            return Interior(face, numeric, margin)
    return found


def _binding(equalities: list[Combination], in_matrix: set[int]) -> list[Combination]:
    """The equalities without those that have a variable of their own, and so only fix a lower-order term."""
    while True:
        variables = [set(map(variable_of, equality)) - in_matrix for equality in equalities]
        uses = Counter(key for keys in variables for key in keys)
        binding = [one for one, keys in zip(equalities, variables, strict=True) if all(uses[key] > 1 for key in keys)]
        if len(binding) == len(equalities):
            return binding
        equalities = binding
