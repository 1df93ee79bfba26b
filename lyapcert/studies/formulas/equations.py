"""Linear equations, in formulas, that could fix the next free variable of an LMI, the most promising first.

They are the choices that one makes by hand: drop a term, cancel a cross term, make a block singular or as definite as
can be, or take a simple value between two bounds.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product

from lyapcert.checker.obligations import blocks, dense
from lyapcert.exact.ldl import schur_rows
from lyapcert.exact.linear import ONE, Combination
from lyapcert.exact.parametric import cells
from lyapcert.exact.scalars import sign, to_float
from lyapcert.sdp.faces import Face
from lyapcert.sdp.lmi import SCALE
from lyapcert.sdp.recognition import simple
from lyapcert.studies.formulas.feasibility import Centre
from lyapcert.studies.formulas.local import LocalDomain
from lyapcert.studies.formulas.templates import Template

_ZERO = 1e-5
"""A value this small, relative to its terms, is taken for zero."""
_SIMPLICITIES = (0.3, 0.03)
"""A free number is first made very simple, and then closer to the centre."""
_CENTRE_ACCURACY = 1e-9
"""The solver's own. The centre is made exact at this accuracy, to evaluate exact forms on it."""


@dataclass(frozen=True)
class Equations:
    """The candidates on one face, whose centre at the sample point is known. `kept` are the template's variables."""

    face: Face
    centre: Centre
    local: LocalDomain
    template: Template
    kept: Sequence[int]

    def __iter__(self) -> Iterator[Combination]:
        """First what the LMI seems to force, then what holds in the sample's proof, which is a good one, then more."""
        forced: list[Combination] = []
        as_in_sample: list[Combination] = []
        others: list[Combination] = []
        for form in self._vanishing_values():
            if self._is_forced(form):
                forced.append(form)
            else:
                (as_in_sample if self._holds_in_sample(form) else others).append(form)
        yield from forced
        yield from as_in_sample
        yield from others
        yield from self._singular_blocks()
        yield from self._stationary_minors()
        yield from self._inner_values()

    def _is_forced(self, form: Combination) -> bool:
        """Whether the form vanishes even at the centre of an LMI that has no definite solution."""
        return not self.centre.is_definite and self.centre.relative_value(self.local.point.combination(form)) < _ZERO

    def _holds_in_sample(self, form: Combination) -> bool:
        numbers = self.local.point.combination(form)
        terms = [to_float(x * self.template.sample.get(key, 0)) for key, x in numbers.items()]
        return max(form) < len(self.template.monomials) and abs(sum(terms)) <= _ZERO * sum(map(abs, terms))

    def _vanishing_values(self) -> Iterator[Combination]:
        """Cross terms that an equality can cancel; multipliers and terms of V, the last first; then any entry."""
        free_of_charge = self.template.equality_multipliers()
        values = {key: self.face.solved.reduce(Combination({key: ONE})) for key in reversed(self.kept)}
        by_row = sorted(self.face.lmi.entries.items(), key=lambda pair: pair[0][0], reverse=True)
        diagonal, cross = [x for (i, j), x in by_row if i == j], [x for (i, j), x in by_row if i != j]
        forms = chain(
            (entry for entry in cross if not free_of_charge.isdisjoint(entry)),
            (value for key, value in values.items() if key not in free_of_charge),
            diagonal,
            cross,
            (value for key, value in values.items() if key in free_of_charge),
        )
        return (form for form in forms if form.keys() - {SCALE})

    def _stationary_minors(self) -> Iterator[Combination]:
        """Where a minor a c - b^2 is stationary in one variable: a c' + a' c - 2 b b' = 0."""
        entries = self.face.lmi.entries
        for (i, j), b in entries.items():
            a, c = entries[i, i], entries[j, j]
            for key in sorted({*a, *b, *c} - {SCALE}, reverse=True) if i != j else ():
                if (form := a * c.get(key, 0) + c * a.get(key, 0) - b * (2 * b.get(key, 0))).keys() - {SCALE}:
                    yield form

    def _singular_blocks(self) -> Iterator[Combination]:
        """In a block with one free variable, where a factor of a pivot vanishes or, if quadratic, is stationary."""
        entries, local, index = self.face.lmi.entries, self.local, self.local.auxiliary_index
        for rows in blocks(entries):
            block = {at: entry for at, entry in entries.items() if at[0] in rows}
            if len(rows) == 1 or len(keys := set().union(*block.values()) - {SCALE}) != 1:
                continue
            [key] = keys
            matrix = dense({at: entry.at({SCALE: ONE, key: local.auxiliary}) for at, entry in block.items()}, rows)
            pivots = [local.lift(row[0]).above for _, row in schur_rows(matrix) if row[0]]
            for p in cells.factors(pivots[::-1]):
                if (degree := p.degrees()[index]) in (1, 2):
                    linear = cells.coefficients(p if degree == 1 else p.derivative(index), index)
                    yield Combination({key if e else SCALE: local.quotient(x) for e, x in linear.items()})

    def _inner_values(self) -> Iterator[Combination]:
        """A variable halfway between two bounds, at a simple multiple of where an entry vanishes, or at a number."""
        entries, values = self.face.lmi.entries, self.centre.values
        free = [key for key in self.face.lmi.variables() if key != SCALE]
        exact = {key: simple(x, _CENTRE_ACCURACY) for key, x in values.items()}
        for key in reversed(free):
            bounds = [entry / entry[key] for (i, j), entry in entries.items() if i == j and key in entry]
            for first, second in combinations(bounds, 2):
                if len({sign(self.local.point.combination(bound).at(exact)) for bound in (first, second)}) > 1:
                    yield first + second
            for entry in (entry for entry in entries.values() if key in entry and len(entry) > 1):
                rest = Combination({other: x / entry[key] for other, x in entry.items() if other != key})
                if size := to_float(self.local.point.combination(rest).at(exact)):
                    for tolerance in _SIMPLICITIES:
                        yield Combination({key: ONE}) - rest * simple(values[key] / size, tolerance)
        for key, tolerance in product(free, _SIMPLICITIES):
            yield Combination({key: ONE}).add({SCALE: -simple(values[key] / values[SCALE], tolerance)})
