"""The best rate as a formula: among the polynomials that elimination meets, the one that vanishes at the sample's.

Eliminate with the rate r as a symbol. The outcome can change with r only where a pivot, or a formula whose sign was
asked, vanishes. So the best rate is a root of one of these, and its value at the sample tells which.
"""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq, fmpq_mpoly

from lyapcert.exact.linear import Combination
from lyapcert.exact.parametric import cells
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.parametric.variables import CLOCK
from lyapcert.exact.scalars import sign
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.faces import Face
from lyapcert.sdp.lmi import Lmi
from lyapcert.search.linearised import extreme_quadratics
from lyapcert.studies.formulas.feasibility import Centre, centre
from lyapcert.studies.formulas.local import LocalDomain
from lyapcert.studies.formulas.solving import FormulaSolver, eliminated
from lyapcert.studies.formulas.templates import Template

_BELOW, _ABOVE = 1 - fmpq(1, 10**9), 1 + fmpq(3, 10**6)
"""The best rate lies between these multiples of the certified one, which may concede 5e-7 of it."""
_MOST_ENTRIES = 40
"""Presolve in formulas on a larger LMI, with no variable dropped, takes most of the budget."""


class _Found(Exception):
    """Ends the elimination as soon as the equation of the rate has turned up."""

    def __init__(self, polynomial: fmpq_mpoly) -> None:
        self.polynomial = polynomial


class _Eliminations(FormulaSolver):
    """Solves the pencil just below the best rate, at the sample point alone, and looks at each polynomial."""

    def __init__(self, pencil: Lmi, template: Template, local: LocalDomain, backend: Backend) -> None:
        super().__init__(pencil.at(local.rate), template, local, [], backend)
        self.rate, self._seen = local.point(local.rate), set[str]()

    def suits_sample(self, equations: Sequence[Combination]) -> bool:
        """Every equation is tried exactly, since one that fails may do so by the very polynomial that is sought."""
        return True

    def centre_of(self, face: Face | None) -> Centre | None:
        """Where the best rate is only a supremum the weight tends to zero, so no weight is asked for."""
        self.inspect(face)
        return centre(self.local.point.lmi(face.lmi), self.backend, needs_weight=False) if face else None

    def inspect(self, face: Face | None) -> None:
        """Look at the face's entries, and at what was divided by or compared since the last look."""
        local = self.local
        entries = [x for entry in face.lmi.entries.values() for x in entry.values()] if face else []
        for p in [*local.divisors.values(), *(x.above for x in (*local.compared, *entries) if isinstance(x, Formula))]:
            if p.degrees()[local.rate_index] > 0 and (key := str(p)) not in self._seen:
                self._seen.add(key)
                # Where the equations depend on time, their limit at large times sets the rate.
                in_time = cells.coefficients(local.rationalised(p)[1], CLOCK)
                for factor in filter(self._vanishes_near_rate, cells.factors([in_time[max(in_time)]])):
                    raise _Found(factor)
        local.compared.clear()
        local.divisors.clear()

    def inspect_just_above(self) -> None:
        """Just above the best rate, presolve alone may come upon what forbids it."""
        coordinates, index = self.local.point.coordinates, self.local.rate_index
        coordinates[index] = self.rate * _ABOVE
        try:
            self.inspect(eliminated(self.lmi))
        finally:
            coordinates[index] = self.rate

    def _vanishes_near_rate(self, p: fmpq_mpoly) -> bool:
        ends = ({**self.local.point.coordinates, self.local.rate_index: self.rate * end} for end in (_BELOW, _ABOVE))
        return len({sign(cells.value(p, end)) for end in ends}) > 1


def rate_equation(
    system: System, template: Template, pencil: Lmi, local: LocalDomain, backend: Backend
) -> fmpq_mpoly | None:
    """An irreducible polynomial in the parameters and the rate, from the slowest quadratic or else from the pencil."""
    eliminations = _Eliminations(pencil, template, local, backend)
    try:
        for quadratic in extreme_quadratics(system) if template.claim.decay != "polynomial" else ():
            local.note_modes(quadratic)
            eliminations.inspect(None)
        if len(pencil.entries) <= _MOST_ENTRIES:
            eliminations.inspect_just_above()
        eliminations.solve()
    except _Found as found:
        return found.polynomial
    return None
