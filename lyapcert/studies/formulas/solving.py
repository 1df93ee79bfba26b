"""One solution of an LMI in formulas, which is to serve at all the sample points.

Each step imposes one more linear equation, in formulas, that leaves the LMI solvable at those points, and eliminates
exactly. When nothing is free any more, the solution is a formula too.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import combinations_with_replacement

from lyapcert.exact.budget import spend
from lyapcert.exact.linear import ONE, Combination, Subspace
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.faces import Face, presolve
from lyapcert.sdp.lmi import SCALE, Lmi, Row
from lyapcert.search.strategy import OUT_OF_RANGE
from lyapcert.studies.formulas.equations import Equations
from lyapcert.studies.formulas.feasibility import Centre, centre
from lyapcert.studies.formulas.local import LocalDomain, SamplePoint
from lyapcert.studies.formulas.templates import Template

_MOST_VARIABLES = 12
"""Elimination in formulas is too slow on more, so such a proof is first made as sparse as can be."""
_MOST_COMPROMISES = 12
"""Of the equations that suit only some of the points, so many are compared. Each costs an SDP at every point."""


def eliminated(lmi: Lmi, solved: Subspace | None = None) -> Face | None:
    """The LMI after presolve and after every Schur complement that keeps it linear. None if it has no solution."""
    while (face := presolve(lmi, solved)) and (smaller := _linear_schur_complement(face.lmi)):
        lmi, solved = smaller, face.solved
    return face


def _linear_schur_complement(lmi: Lmi) -> Lmi | None:
    """The LMI with one row decoupled, if there is one whose entries are all constant multiples of its diagonal one."""
    rows: dict[Row, dict[Row, Combination]] = {}
    for (i, j), entry in lmi.entries.items():
        if i != j:
            rows.setdefault(i, {})[j] = rows.setdefault(j, {})[i] = entry
    for i in sorted(rows, key=lambda i: len(lmi.entries[i, i])):
        pivot, row = lmi.entries[i, i], rows[i]
        if any(entry.keys() != pivot.keys() for entry in row.values()):
            continue
        ratios = {j: entry[min(pivot)] / pivot[min(pivot)] for j, entry in row.items()}
        if all(pivot * ratios[j] == entry for j, entry in row.items()):
            entries = {at: entry for at, entry in lmi.entries.items() if i not in at or at == (i, i)}
            for j, k in combinations_with_replacement(sorted(row), 2):
                entries[j, k] = entries.get((j, k), Combination()) - row[j] * ratios[k]
            return Lmi(entries)
    return None


def _with_zeros(lmi: Lmi, variables: Collection[int]) -> Lmi:
    """The LMI with these variables set to zero."""
    zero = set(variables)

    def rest(form: Combination) -> Combination:
        return Combination({key: x for key, x in form.items() if key not in zero})

    return Lmi({at: rest(entry) for at, entry in lmi.entries.items()}, [*map(rest, lmi.equalities)]) if zero else lmi


def _work_of_sdp(lmi: Lmi) -> float:
    """The cost of one solve in the units of exact work, so that one budget bounds the whole search."""
    return 500 + 20 * len(lmi.entries) + len(lmi.entries) ** 3 / 300


class FormulaSolver:
    """Solves the LMI of a template, at a fixed rate. `others` are the further points that the solution should serve.

    Points that cannot be served are dropped from `others`, and will belong to another piece.
    """

    def __init__(
        self, lmi: Lmi, template: Template, local: LocalDomain, others: Sequence[SamplePoint], backend: Backend
    ) -> None:
        self.lmi, self.template, self.local, self.backend = lmi, template, local, backend
        self.others = list(others)
        self._evaluated: dict[SamplePoint, Lmi] = {}
        """The present LMI at each point."""
        self._refused: set[frozenset[object]] = set()
        """Equations that failed at the sample point, as they will on every smaller face."""

    def solve(self) -> Combination | None:
        """The values of the template's variables, with the weight's 1. None if no solution was found."""
        if not self.suits_sample([]):
            return None
        self.others = [point for point in self.others if self._is_solvable(point, [])]
        zeros = self._zero_variables()
        kept = [key for key in range(len(self.template.monomials)) if key not in zeros]
        state = self._move_to(eliminated(_with_zeros(self.lmi, zeros)))
        while state and self._depends_on_free_variable(state[0], kept):
            state = self._impose_one(Equations(*state, self.local, self.template, kept))
        return state[0].solved.complete({SCALE: ONE}) if state else None

    def suits_sample(self, equations: Sequence[Combination]) -> bool:
        """Whether the LMI with these equations seems solvable at the sample point. It spares exact work if not."""
        return self._is_solvable(self.local.point, equations)

    def centre_of(self, face: Face | None) -> Centre | None:
        """The centre of a new face at the sample point. None if the face is not to be taken."""
        return centre(self.local.point.lmi(face.lmi), self.backend) if face else None

    def _move_to(self, face: Face | None) -> tuple[Face, Centre] | None:
        if (found := self.centre_of(face)) is None or face is None:
            return None
        self.lmi, self._evaluated = face.lmi, {}
        return face, found

    def _is_solvable(self, point: SamplePoint, equations: Sequence[Combination], zeros: Collection[int] = ()) -> bool:
        spend(_work_of_sdp(self.lmi))
        try:
            if point not in self._evaluated:
                self._evaluated[point] = point.lmi(self.lmi)
            lmi = _with_zeros(self._evaluated[point], zeros)
            return bool(centre(Lmi(lmi.entries, [*lmi.equalities, *map(point.combination, equations)]), self.backend))
        except OUT_OF_RANGE:
            return False

    def _zero_variables(self) -> list[int]:
        """Variables that can be zero at all the points. Finding them takes no formulas, so it is done first."""
        template, own = self.template, range(len(self.template.monomials))
        zeros = list(template.beyond_measure) if self._can_be_zero(template.beyond_measure) else []
        zeros = self._more_zeros([key for key in own if key not in template.sample], zeros)
        if len(own) - len(zeros) - len(template.equality_multipliers()) > _MOST_VARIABLES:
            zeros = self._more_zeros([key for key in own if key != SCALE], zeros)
        return self._more_zeros([key for key in self.lmi.variables() if key not in own], zeros)

    def _can_be_zero(self, variables: Collection[int]) -> bool:
        return all(self._is_solvable(point, [], variables) for point in (self.local.point, *self.others))

    def _more_zeros(self, candidates: list[int], zeros: list[int]) -> list[int]:
        """The zeros and as many of the candidates as can join them, the last first, by halving."""
        never = {*zeros, *self.template.equality_multipliers()}
        candidates = [key for key in candidates if key not in never]
        if not candidates or self._can_be_zero([*zeros, *candidates]):
            return [*zeros, *candidates]
        if len(candidates) == 1:
            return zeros
        middle = len(candidates) // 2
        return self._more_zeros(candidates[:middle], self._more_zeros(candidates[middle:], zeros))

    @staticmethod
    def _depends_on_free_variable(face: Face, variables: Sequence[int]) -> bool:
        """Whether one of the variables still depends on a free one that the LMI holds."""
        free = set(face.lmi.variables()) - {SCALE}
        return any(not free.isdisjoint(face.solved.reduce(Combination({key: ONE}))) for key in variables)

    def _impose_one(self, equations: Equations) -> tuple[Face, Centre] | None:
        """Impose the first equation that suits all the points, or else the one that suits most."""

        def impose(equation: Combination) -> tuple[Face, Centre] | None:
            return self._move_to(eliminated(Lmi(equations.face.lmi.entries, [equation]), equations.face.solved))

        compromises = []
        for equation in equations:
            normalised = frozenset(self.local.point.combination(equation / equation[max(equation)]).items())
            if normalised in self._refused or not self.suits_sample([equation]):
                self._refused.add(normalised)
            elif objector := next((point for point in self.others if not self._is_solvable(point, [equation])), None):
                # It is the likeliest to object again, so it is asked first.
                self.others.sort(key=lambda point: point is not objector)
                compromises.append(equation)
            elif state := impose(equation):
                return state
            else:
                self._refused.add(normalised)
        served = [
            (equation, [point for point in self.others if self._is_solvable(point, [equation])])
            for equation in compromises[:_MOST_COMPROMISES]
        ]
        for equation, points in sorted(served, key=lambda pair: -len(pair[1])):
            if state := impose(equation):
                self.others = points
                return state
        return None
