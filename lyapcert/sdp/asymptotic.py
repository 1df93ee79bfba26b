"""An LMI whose entries are sums of powers of a large s, reduced until its leading order can be definite."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from lyapcert.exact.linear import Combination, Subspace
from lyapcert.exact.scalars import Scalar
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.guessing import null_vectors
from lyapcert.sdp.lmi import SCALE, Lmi, Position, at_rate, congruence
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.points import NOISE_LEVEL, Interior
from lyapcert.sdp.presolve import Face, forced_zeros

_MOST_SOLVES = 12


class Series(NamedTuple):
    """Coefficients by exponent, in rising order. Exponents are whole numbers, and nothing is known below `floor`."""

    terms: list[tuple[int, Combination]]
    floor: float = -inf


def combined(parts: Iterable[tuple[Series, int, Scalar]]) -> Series:
    """The sum of factor * s^step * series."""
    total: dict[int, Combination] = defaultdict(Combination)
    floor = -inf
    for part, step, factor in parts:
        floor = max(floor, part.floor + step)
        for exponent, coefficient in part.terms:
            total[exponent + step].add(coefficient, factor)
    return Series([(exponent, total[exponent]) for exponent in sorted(total) if exponent >= floor], floor)


def in_basis(entries: Mapping[Position, Series], directions: Iterable[Combination]) -> dict[Position, Series]:
    sums = congruence(entries, directions)
    return {position: combined((entries[at], 0, factor) for at, factor in parts) for position, parts in sums.items()}


class Leading:
    """The reduction at one rate. `interior` is None if it found no way to be definite for all large s.

    With d_i the top power on diagonal i, entry (i, j) may have no power above (d_i + d_j)/2, and the coefficients at
    those powers make the leading matrix.
    """

    def __init__(
        self,
        entries: Mapping[Position, Series],
        equalities: Iterable[Combination],
        rate: Scalar,
        backend: Backend,
        units: Sequence[Scalar] = (),
        solved: Subspace | None = None,
        guessing: bool = True,
    ) -> None:
        self.entries = {position: Series(list(entry.terms), entry.floor) for position, entry in entries.items()}
        self.rate, self.backend, self.units, self.solved = rate, backend, units, solved or Subspace()
        self.imposed: list[Combination] = []
        self.tops: dict[int, int] = {}
        self.interior: Interior | None = None
        for equality in sorted(equalities, key=len):
            self._impose(equality)
        self.refuted = False
        """Exact steps alone showed that there is no solution."""
        for guesses in range(_MOST_SOLVES):
            if not self._reduce_exactly():
                self.refuted = not guesses
                return
            lmi = Lmi({at: reduced for at, entry in self._leading() if (reduced := self.reduced(entry))})
            numeric = Numeric(lmi, backend)
            if (margin := numeric.margin()) is None:
                return
            if margin.value > NOISE_LEVEL:
                self.interior = Interior(Face(lmi, self.solved), numeric, margin)
                return
            self.refuted = not guesses and margin.value < -1e3 * NOISE_LEVEL
            if self.refuted or not guessing or not (vectors := null_vectors(numeric, margin, units)):
                return
            self._lower(vectors)

    def without(self, values: Iterable[Combination]) -> Leading:
        """The reduction carried on with these values zero."""
        return Leading(self.entries, values, self.rate, self.backend, self.units, self.solved.copy())

    def reduced(self, coefficient: Combination) -> Combination:
        return self.solved.reduce(at_rate(coefficient, self.rate))

    def top(self, series: Series) -> int | None:
        return next((exponent for exponent, coefficient in reversed(series.terms) if self.reduced(coefficient)), None)

    def _impose(self, coefficient: Combination) -> bool:
        if reduced := self.reduced(coefficient):
            self.solved.solve(reduced, max(reduced))
            self.imposed.append(coefficient)
        return bool(reduced)

    def _diagonal(self) -> dict[int, Combination]:
        diagonal, self.tops = {}, {}
        for (i, j), (terms, _) in self.entries.items():
            while i == j and terms and i not in diagonal:
                if reduced := self.reduced(terms[-1][1]):
                    diagonal[i], self.tops[i] = reduced, terms[-1][0]
                else:
                    terms.pop()
        return diagonal

    def _reduce_exactly(self) -> bool:
        while SCALE not in self.solved.pivots:
            diagonal, changed = self._diagonal(), False
            for (i, j), (terms, _) in self.entries.items():
                while i != j and terms and 2 * terms[-1][0] > self.tops.get(i, -inf) + self.tops.get(j, -inf):
                    changed |= self._impose(terms.pop()[1])
            if not changed:
                if not (zeros := forced_zeros(diagonal)):
                    return True
                for row in zeros:
                    self._impose(self.entries[row, row].terms.pop()[1])
        return False

    def _leading(self) -> Iterator[tuple[Position, Combination]]:
        for (i, j), (terms, _) in self.entries.items():
            if terms and 2 * terms[-1][0] == self.tops[i] + self.tops[j]:
                yield (i, j), terms[-1][1]

    def _lower(self, vectors: list[Combination]) -> None:
        """Make each null vector of the leading matrix a coordinate, by a congruence, and lower that diagonal."""
        empty = Series([])

        def entry(i: int, j: int) -> Series:
            return self.entries.get((min(i, j), max(i, j)), empty)

        uses = Counter(row for vector in vectors for row in vector)
        for vector in vectors:
            pivot = max(row for row in vector if uses[row] == 1)
            steps = [(row, (self.tops[pivot] - self.tops[row]) // 2, x / vector[pivot]) for row, x in vector.items()]
            if len(vector) > 1:
                others = {row for at in self.entries if not vector.keys().isdisjoint(at) for row in at}
                image = {j: combined((entry(i, j), step, x) for i, step, x in steps) for j in others}
                image[pivot] = combined((image[i], step, x) for i, step, x in steps)
                self.entries.update({(min(pivot, j), max(pivot, j)): series for j, series in image.items()})
            terms = self.entries[pivot, pivot].terms
            while terms and terms[-1][0] >= self.tops[pivot]:
                self._impose(terms.pop()[1])

    def pencil(self) -> Lmi:
        """The leading matrix on this face, at any rate."""
        zeros = {key for key, value in self.solved.pivots.items() if not value}

        def pruned(value: Combination) -> Combination:
            return Combination({key: x for key, x in value.items() if max(key, ~key) not in zeros})

        lmi, _ = Lmi({at: pruned(entry) for at, entry in self._leading()}, list(map(pruned, self.imposed))).eliminated()
        seen, equalities = set(Lmi(lmi.entries).variables()), lmi.equalities
        # An equality with a variable of its own only fixes a lower-order term.
        while True:
            variables = [{max(key, ~key) for key in equality} for equality in equalities]
            uses = Counter(key for keys in variables for key in keys if key not in seen)
            binding = [e for e, keys in zip(equalities, variables, strict=True) if all(uses[key] != 1 for key in keys)]
            if len(binding) == len(equalities):
                return Lmi(lmi.entries, binding)
            equalities = binding
