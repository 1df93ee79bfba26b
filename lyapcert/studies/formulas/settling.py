"""One solution of an LMI in formulas, which is to serve at all the sample points.

Each step imposes one more linear equation, in formulas, that leaves the LMI solvable at those points. When nothing
is free any more, the solution is a formula too.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product

import numpy as np

from lyapcert.checker.obligations import blocks, dense
from lyapcert.exact.budget import spend
from lyapcert.exact.ldl import schur_rows
from lyapcert.exact.linear import ONE, Combination, Subspace
from lyapcert.exact.parametric import cells
from lyapcert.exact.scalars import sign, to_float
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.guessing import simple
from lyapcert.sdp.lmi import SCALE, Lmi
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.points import NOISE_LEVEL
from lyapcert.sdp.presolve import Face, presolve
from lyapcert.studies.formulas.guide import Guide, Site
from lyapcert.studies.formulas.pencils import Ansatz

_LEAST_SHARE = 1e-3
"""Where no block can be definite, a weight that is a smaller share of the trace is taken for the solver's error."""
_FEW = 12
"""A proof with more variables is made sparse before its constant is made good."""
_TEST_WORK = 500


@dataclass(frozen=True)
class Centre:
    """A solution in floats, as far inside as can be, and the natural size of each variable."""

    point: dict[int, float]
    sizes: dict[int, float]
    is_definite: bool

    def smallness(self, form: Combination) -> float:
        terms = [
            (to_float(x) * self.point.get(key, 0.0), abs(to_float(x)) * self.sizes.get(key, np.inf))
            for key, x in form.items()
        ]
        return abs(sum(value for value, _ in terms)) / (sum(size for _, size in terms) or 1.0)


def centre(lmi: Lmi, backend: Backend, least_share: float = _LEAST_SHARE) -> Centre | None:
    """None if the LMI, in numbers, seems to have no solution with a positive scale."""
    if (face := presolve(lmi)) is None:
        return None
    numeric = Numeric(face.lmi, backend)
    if (margin := numeric.margin()) is None or margin.value < -10 * NOISE_LEVEL:
        return None
    shares = [
        x for row, x in zip(numeric.signs, margin.primal, strict=False) if face.lmi.entries[row, row].keys() == {SCALE}
    ]
    if margin.value <= NOISE_LEVEL and max(shares, default=0.0) < least_share / len(numeric.row_scale):
        return None
    size = float(abs(margin.point / numeric.scale).max())
    point = dict(zip(numeric.variables, map(float, margin.point), strict=True))
    sizes = dict(zip(numeric.variables, map(float, size * numeric.scale), strict=True))
    for key, form in face.solved.pivots.items():
        point[key] = sum(to_float(x) * point.get(other, 0.0) for other, x in form.items())
        sizes[key] = sum(abs(to_float(x)) * sizes.get(other, 0.0) for other, x in form.items())
    return Centre(point, sizes, margin.value > NOISE_LEVEL)


def reduced(lmi: Lmi, solved: Subspace | None = None) -> Face | None:
    """Presolved, and with each row eliminated whose entries are all multiples of its diagonal one."""
    while (face := presolve(lmi, solved)) and (smaller := _without_one_row(face.lmi)):
        lmi, solved = smaller, face.solved
    return face


def _without(lmi: Lmi, keys: Collection[int]) -> Lmi:
    zero = set(keys)

    def rest(form: Combination) -> Combination:
        return Combination({key: x for key, x in form.items() if key not in zero})

    return Lmi({at: rest(entry) for at, entry in lmi.entries.items()}, [*map(rest, lmi.equalities)]) if zero else lmi


def _without_one_row(lmi: Lmi) -> Lmi | None:
    rows: dict[int, dict[int, Combination]] = {}
    for (i, j), entry in lmi.entries.items():
        if i != j:
            rows.setdefault(i, {})[j] = rows.setdefault(j, {})[i] = entry
    for i, row in sorted(rows.items(), key=lambda pair: len(lmi.entries[pair[0], pair[0]])):
        pivot = lmi.entries[i, i]
        if all(entry.keys() == pivot.keys() for entry in row.values()):
            ratios = {j: entry[min(pivot)] / pivot[min(pivot)] for j, entry in row.items()}
            if all(pivot * ratios[j] == entry for j, entry in row.items()):
                entries = {at: entry for at, entry in lmi.entries.items() if i not in at or at == (i, i)}
                for j, k in ((j, k) for j in row for k in row if j <= k):
                    entries[j, k] = entries.get((j, k), Combination()) - row[j] * ratios[k]
                return Lmi(entries)
    return None


class Settling:
    """The first `count` variables belong to the proof. Any others only have to exist.

    `watch` serves the hunt for the rate. It sees each face before it is used, and None for one with no solution.
    """

    def __init__(
        self,
        guide: Guide,
        others: Sequence[Site],
        ansatz: Ansatz,
        backend: Backend,
        watch: Callable[[Face | None], None] | None = None,
    ) -> None:
        self.guide, self.sites = guide, [guide.site, *others]
        self.count, self.sample, self.extras = len(ansatz.terms), ansatz.sample, ansatz.extras
        self.identities, self.backend, self.watch = ansatz.identities(), backend, watch
        self._numbers: dict[Site, Lmi] = {}
        self._refused: set[object] = set()

    def solve(self, lmi: Lmi) -> Combination | None:
        self._entries, self._equalities = lmi.entries, lmi.equalities
        if not self.watch and not self._test(self.sites[0], []):
            return None
        self.sites[1:] = [site for site in self.sites[1:] if self._test(site, [])]
        dropped = self.extras if all(self._test(site, [], self.extras) for site in self.sites) else []
        dropped = self._droppable([key for key in range(self.count) if key not in self.sample], dropped)
        if self.count - len(dropped) - len(self.identities) > _FEW:
            dropped = self._droppable(list(range(SCALE + 1, self.count)), dropped)
        self._kept = [key for key in range(self.count) if key not in dropped]
        dropped = self._droppable([key for key in lmi.variables() if key >= self.count], dropped)
        if not self._move_to(reduced(_without(lmi, dropped))):
            return None
        while self._is_open():
            if not self._step():
                return None
        return self.face.solved.complete({SCALE: ONE})

    def _is_open(self) -> bool:
        """Whether some variable of the proof still depends on a free one that the LMI sees."""
        free = set(self.face.lmi.variables()) - {SCALE}
        return any(not free.isdisjoint(self.face.solved.reduce(Combination({key: ONE}))) for key in self._kept)

    def _droppable(self, keys: list[int], dropped: list[int]) -> list[int]:
        """With as many more of these variables as can be zero at all sites, the last first. It needs no formulas."""
        keys = [key for key in keys if key not in dropped and key not in self.identities]
        wider = [*dropped, *keys]
        if not keys or all(self._test(site, [], wider) for site in self.sites):
            return wider
        middle = len(keys) // 2
        return self._droppable(keys[:middle], self._droppable(keys[middle:], dropped)) if middle else dropped

    def _move_to(self, face: Face | None) -> bool:
        if self.watch:
            self.watch(face)
        if face is None:
            return False
        # The hunt also follows a rate that is only a supremum, where the weight tends to zero.
        numbers = self.sites[0].lmi(face.lmi)
        if (found := centre(numbers, self.backend, -1.0 if self.watch else _LEAST_SHARE)) is None:
            return False
        self.face, self.centre, self._numbers = face, found, {self.sites[0]: numbers}
        self._entries, self._equalities = face.lmi.entries, []
        return True

    def _test(self, site: Site, equations: Sequence[Combination], dropped: Collection[int] = ()) -> bool:
        spend(_TEST_WORK + 20 * len(self._entries) + len(self._entries) ** 3 / 300)
        try:
            if site not in self._numbers:
                self._numbers[site] = site.lmi(Lmi(self._entries, self._equalities))
            lmi = _without(self._numbers[site], dropped)
            return bool(centre(Lmi(lmi.entries, [*lmi.equalities, *map(site.combination, equations)]), self.backend))
        except (ArithmeticError, np.linalg.LinAlgError):
            return False

    def _impose(self, equation: Combination) -> bool:
        return self._move_to(reduced(Lmi(self.face.lmi.entries, [equation]), self.face.solved))

    def _step(self) -> bool:
        """Take the first equation that suits all the sites, or else the one that suits most."""
        partial: list[Combination] = []
        for equation in self._ranked():
            mark = frozenset(self.sites[0].combination(equation / equation[max(equation)]).items())
            if mark in self._refused or not (self.watch or self._test(self.sites[0], [equation])):
                self._refused.add(mark)
            elif failed := next((site for site in self.sites[1:] if not self._test(site, [equation])), None):
                self.sites.insert(1, self.sites.pop(self.sites.index(failed)))
                partial.append(equation)
            elif self._impose(equation):
                return True
            else:
                self._refused.add(mark)
        suited = [
            ([site for site in self.sites[1:] if self._test(site, [equation])], equation) for equation in partial[:12]
        ]
        for sites, equation in sorted(suited, key=lambda pair: -len(pair[0])):
            if self._impose(equation):
                self.sites[1:] = sites
                return True
        return False

    def _ranked(self) -> Iterator[Combination]:
        """First what the LMI seems to force, then what the sample's proof has, which bounds best, then the rest."""
        site, zeros = self.sites[0], [form for form in self._zeros() if form.keys() - {SCALE}]
        numbers = [site.combination(form) for form in zeros]

        def rank(index: int) -> int:
            if not self.centre.is_definite and self.centre.smallness(numbers[index]) < 1e-5:
                return 0
            terms = [to_float(x * self.sample.get(key, 0)) for key, x in numbers[index].items()]
            return 1 if max(zeros[index]) < self.count and abs(sum(terms)) <= 1e-5 * sum(map(abs, terms)) else 2

        ranks = sorted((rank(index), index) for index in range(len(zeros)))
        yield from (zeros[index] for place, index in ranks if place == 0)
        if not self.centre.is_definite:
            curved = chain(self._widest(), self._singular())
            yield from (form for form in curved if self.centre.smallness(site.combination(form)) < 1e-3)
        yield from (zeros[index] for place, index in ranks if place)
        yield from self._singular()
        yield from self._widest()
        yield from self._inner()

    def _zeros(self) -> Iterator[Combination]:
        """What an equality can cancel; multipliers and terms of V, the last first; diagonal entries; the rest."""
        values = {key: self.face.solved.reduce(Combination({key: ONE})) for key in self._kept[::-1]}
        entries = sorted(self.face.lmi.entries.items(), key=lambda pair: (pair[0][0] != pair[0][1], -pair[0][0]))
        yield from (entry for (i, j), entry in entries if i != j and not self.identities.isdisjoint(entry))
        yield from (value for key, value in values.items() if key not in self.identities)
        yield from (entry for _, entry in entries)
        yield from (value for key, value in values.items() if key in self.identities)

    def _widest(self) -> Iterator[Combination]:
        """Where a minor of two rows is stationary in one variable."""
        entries = self.face.lmi.entries
        for (i, j), b in entries.items():
            a, c = entries[i, i], entries[j, j]
            for key in sorted({*a, *b, *c} - {SCALE}, reverse=True) if i != j else ():
                if (form := a * c.get(key, 0) + c * a.get(key, 0) - b * (2 * b.get(key, 0))).keys() - {SCALE}:
                    yield form

    def _singular(self) -> Iterator[Combination]:
        """In a block with one free variable, where a factor of a pivot vanishes or, if quadratic, is stationary."""
        entries, guide = self.face.lmi.entries, self.guide
        for rows in blocks(entries):
            block = {at: entry for at, entry in entries.items() if at[0] in rows}
            if len(rows) > 1 and len(keys := set().union(*block.values()) - {SCALE}) == 1:
                [key] = keys
                values = {at: entry.at({SCALE: ONE, key: guide.spare}) for at, entry in block.items()}
                pivots = [guide.lift(row[0]).above for _, row in schur_rows(dense(values, rows)) if row[0]]
                for p in cells.factors(pivots[::-1]):
                    if (degree := p.degrees()[guide.spare_index]) in (1, 2):
                        parts = cells.coefficients(
                            p if degree == 1 else p.derivative(guide.spare_index), guide.spare_index
                        )
                        yield Combination({key if e else SCALE: guide.quotient(x) for e, x in parts.items()})

    def _inner(self) -> Iterator[Combination]:
        """A variable halfway between two bounds, at a simple multiple of where an entry vanishes, or at a number."""
        entries, site = self.face.lmi.entries, self.sites[0]
        diagonal = [entry for (i, j), entry in entries.items() if i == j]
        for key in reversed(self.face.lmi.variables()[1:]):
            for first, second in combinations([entry / entry[key] for entry in diagonal if key in entry], 2):
                if sign(site.combination(first).at(self._rounded())) != sign(
                    site.combination(second).at(self._rounded())
                ):
                    yield first + second
            for entry in (entry for entry in entries.values() if key in entry and len(entry) > 1):
                rest = Combination({other: x / entry[key] for other, x in entry.items() if other != key})
                if size := to_float(site.combination(rest).at(self._rounded())):
                    for tolerance in (0.3, 0.03):
                        yield Combination({key: ONE}) - rest * simple(self.centre.point[key] / size, tolerance)

        for key, tolerance in product(self.face.lmi.variables()[1:], (0.3, 0.03)):
            yield Combination({key: ONE}).add(
                {SCALE: -simple(self.centre.point[key] / self.centre.point[SCALE], tolerance)}
            )

    def _rounded(self) -> dict[int, object]:
        return {key: simple(x, 1e-9) for key, x in self.centre.point.items()}
