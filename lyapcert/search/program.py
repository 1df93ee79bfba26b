"""Small SDPs that are stated as inequalities between forms, for the steps that follow the search for a rate."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lyapcert.exact.linear import ONE, ZERO, Combination, Subspace
from lyapcert.exact.scalars import Scalar, to_float
from lyapcert.model.forms import Fact, Form
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.faces import Interior, interior, presolve
from lyapcert.sdp.lmi import SCALE, Lmi, Row
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.recognition import decimal_above
from lyapcert.sdp.rounding import Preference, central_point, exact_point
from lyapcert.sdp.tolerances import SOLVER_ERROR
from lyapcert.search.lmi import SumOfSquaresLmi

Linear = Sequence[tuple[int, Form]]
"""The form sum(key * form), whose keys are variables, or their products with the rate."""

_SIGNS = 0
"""The block of the variables' signs."""
_UNBOUNDED = 1e13
"""A solver's point with entries this many times its scale stands for a solution whose scale is zero."""


class Program(SumOfSquaresLmi):
    """Variables, and inequalities that the facts must prove. `SCALE` is the variable that stands for the number 1.

    Make the variables of interest before the first inequality, so that elimination takes the multipliers first.
    """

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self.backend, self._variables, self.last_block = backend, 0, _SIGNS
        self._reduced: tuple[Numeric, Subspace] | None = None
        self.variable()

    def variable(self, signed: bool = True) -> int:
        """A new variable, which is nonnegative if it is signed."""
        key, self._variables = self._variables, self._variables + 1
        if signed:
            self.nonnegative(Row(_SIGNS, key), Combination({key: ONE}))
        return key

    def combination(self, pieces: Iterable[Form]) -> Linear:
        """An unknown form: a new variable times each piece."""
        return [(self.variable(signed=False), piece) for piece in pieces]

    def require(self, terms: Linear, facts: Mapping[str, Fact]) -> dict[str, int]:
        """The sum, less a multiple of each fact, is a sum of squares. Returns the multipliers' variables by name."""
        self.last_block += 1
        multipliers = {name: self.variable(signed=not fact.equality) for name, fact in facts.items()}
        for key, form in (*terms, *((key, -facts[name].form) for name, key in multipliers.items())):
            self.add_form(self.last_block, key, form)
        return multipliers

    def least(self, cost: Combination, rate: Scalar = ZERO, accuracy: float = SOLVER_ERROR) -> float:
        """About the least cost at this rate. It is infinite if no solution is found."""
        values = self.minimiser(cost, rate, accuracy)
        return math.inf if values is None else sum(to_float(x) * values[key] for key, x in cost.items())

    def minimiser(
        self, cost: Combination, rate: Scalar = ZERO, accuracy: float = SOLVER_ERROR, also: Iterable[int] = ()
    ) -> dict[int, float] | None:
        """Where the cost is least, the values in floats of its variables and of those in `also`.

        The face that is found at the first rate serves for later ones.
        """
        if self._reduced is None:
            self._reduced = self._reduce(rate)
        if self._reduced is None:
            return None
        (numeric, solved), at = self._reduced, to_float(rate)
        rows = {key: numeric.row(solved.reduce(Combination({key: ONE})), at) for key in (SCALE, *cost, *also)}
        objective = sum((to_float(x) * rows[key] for key, x in cost.items()), 0 * rows[SCALE])
        point = numeric.minimise(objective, np.zeros((0, len(objective))), rows[SCALE], at, accuracy)
        if point is None:
            return None
        balanced = point / numeric.scale
        if not abs(balanced).max() < _UNBOUNDED * balanced[numeric.variables.index(SCALE)]:
            return None
        return {key: float(row @ point / (rows[SCALE] @ point)) for key, row in rows.items()}

    def _reduce(self, rate: Scalar) -> tuple[Numeric, Subspace] | None:
        pencil = self.lmi()
        if (face := presolve(pencil.at(rate))) is None:
            return None
        if not rate:
            return Numeric(face.lmi, self.backend), face.solved
        reduced, solved = pencil.restricted(face.rows()).eliminated()
        return Numeric(reduced, self.backend, to_float(rate)), solved

    def solution(
        self,
        values: Iterable[tuple[Combination, Scalar]] = (),
        rate: Scalar = ZERO,
        preference: Preference | None = None,
        null_vectors: Sequence[Combination] = (),
        units: Sequence[Scalar] = (),
    ) -> Combination | None:
        """A simple exact solution at this rate, at which each combination has its value. None proves nothing.

        `null_vectors` are known to be annihilated, and the entries of others may be multiples of the `units`.
        """
        found = self._interior(values, rate, null_vectors, units)
        if found is None:
            return None
        return central_point(found) if preference is None else exact_point(found, preference)

    def near_least(
        self,
        cost: Combination,
        room: float,
        rate: Scalar,
        preference: Preference,
        null_vectors: Sequence[Combination],
        units: Sequence[Scalar],
    ) -> Combination | None:
        """The preferred exact solution among those whose cost is a short number about `room` times the least."""
        if (found := self._interior((), rate, null_vectors, units)) is None:
            return None
        (face, numeric), reduced = (found.face, found.numeric), found.face.solved.reduce(cost)
        row, unit = numeric.row(reduced), numeric.row({SCALE: ONE})
        point = numeric.minimise(row, np.zeros((0, len(row))), unit, accuracy=(room - 1) / 10)
        if point is None or not (least := row @ point / (unit @ point)) > 0:
            return None
        fixed = reduced - Combination({SCALE: decimal_above(room * least, 3)})
        narrow = interior(Lmi(face.lmi.entries, [fixed]), self.backend, units, face.solved)
        return exact_point(narrow, preference) if narrow else None

    def _interior(
        self,
        values: Iterable[tuple[Combination, Scalar]],
        rate: Scalar,
        null_vectors: Sequence[Combination],
        units: Sequence[Scalar],
    ) -> Interior | None:
        lmi = self.lmi().at(rate).annihilating(null_vectors)
        fixed = [combination - Combination({SCALE: ONE}) * value for combination, value in values]
        return interior(Lmi(lmi.entries, [*lmi.equalities, *fixed]), self.backend, units, singular=bool(null_vectors))


def form_at(linear: Linear, point: Mapping[int, Scalar]) -> Form:
    """An unknown form at a solution."""
    return sum((form * point[key] for key, form in linear if key in point), Form())


def multipliers_at(variables: Mapping[str, int], point: Mapping[int, Scalar]) -> dict[str, Scalar]:
    """The nonzero multipliers of an inequality at a solution."""
    return {name: point[key] for name, key in variables.items() if key in point}


def scaled(linear: Linear, factor: Scalar) -> Linear:
    """A multiple of an unknown form."""
    return [(key, form * factor) for key, form in linear]
