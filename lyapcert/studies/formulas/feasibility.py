"""Whether an LMI in numbers seems solvable, and a solution as far inside as can be. These are guesses, in floats."""

from __future__ import annotations

import math
from dataclasses import dataclass

from lyapcert.exact.linear import Combination
from lyapcert.exact.scalars import to_float
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.faces import presolve
from lyapcert.sdp.lmi import SCALE, Lmi
from lyapcert.sdp.numeric import Numeric
from lyapcert.sdp.tolerances import NOISE_LEVEL

_CLEARLY_NEGATIVE = -10 * NOISE_LEVEL
"""At the best rate the margin is zero, and the solver errs on both sides of that."""
_LEAST_WEIGHT = 1e-3
"""Where no block can be definite, a weight below this share of the mean diagonal entry is the solver's error."""


@dataclass(frozen=True)
class Centre:
    """The solution with the greatest margin, and the natural size of each variable."""

    values: dict[int, float]
    sizes: dict[int, float]
    is_definite: bool

    def relative_value(self, form: Combination) -> float:
        """The absolute value of a linear form here, over the natural size of its terms."""
        value = sum(to_float(x) * self.values.get(key, 0.0) for key, x in form.items())
        size = sum(abs(to_float(x)) * self.sizes.get(key, math.inf) for key, x in form.items())
        return abs(value) / (size or 1.0)


def centre(lmi: Lmi, backend: Backend, needs_weight: bool = True) -> Centre | None:
    """None if the LMI seems to have no solution or, with `needs_weight`, none in which the weight is positive."""
    if (face := presolve(lmi)) is None:
        return None
    numeric = Numeric(face.lmi, backend)
    if (margin := numeric.margin()) is None or margin.value < _CLEARLY_NEGATIVE:
        return None
    is_definite = margin.value > NOISE_LEVEL
    if needs_weight and not is_definite:
        signs = zip(numeric.signs, margin.primal, strict=False)
        weight = max((x for row, x in signs if face.lmi.entries[row, row].keys() == {SCALE}), default=0.0)
        if weight < _LEAST_WEIGHT / len(face.rows()):
            return None
    largest = float(abs(margin.point / numeric.scale).max())
    values = dict(zip(numeric.variables, map(float, margin.point), strict=True))
    sizes = dict(zip(numeric.variables, map(float, largest * numeric.scale), strict=True))
    for key, form in face.solved.pivots.items():
        values[key] = sum(to_float(x) * values.get(other, 0.0) for other, x in form.items())
        sizes[key] = sum(abs(to_float(x)) * sizes.get(other, 0.0) for other, x in form.items())
    return Centre(values, sizes, is_definite)
