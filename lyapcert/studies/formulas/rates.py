"""The best rate as a formula: among the polynomials that elimination meets, the one that vanishes at the sample's."""

from __future__ import annotations

from collections.abc import Iterable

from flint import fmpq, fmpq_mpoly

from lyapcert.exact.elementary import power
from lyapcert.exact.parametric import cells
from lyapcert.exact.parametric.formulas import CLOCK, Formula
from lyapcert.exact.scalars import Scalar, sign
from lyapcert.model.system import System
from lyapcert.sdp.backends import Backend
from lyapcert.sdp.lmi import Lmi
from lyapcert.sdp.presolve import Face
from lyapcert.search.linearised import extreme_quadratics
from lyapcert.studies.formulas.guide import Guide
from lyapcert.studies.formulas.pencils import Ansatz
from lyapcert.studies.formulas.settling import Settling, reduced

_BELOW, _ABOVE = 1 - fmpq(1, 10**9), 1 + fmpq(3, 10**6)
"""The best rate lies between these multiples of the certified one."""
_SMALL = 40


class _Found(Exception):
    def __init__(self, polynomial: fmpq_mpoly) -> None:
        self.polynomial = polynomial


def rate_equation(system: System, ansatz: Ansatz, pencil: Lmi, guide: Guide, backend: Backend) -> fmpq_mpoly | None:
    """An irreducible polynomial in the parameters and the rate, from the slowest quadratic or the LMI's boundary."""
    seen: set[str] = set()
    index, rate = guide.rate_index, guide.site(guide.rate)

    def scan(polynomials: Iterable[fmpq_mpoly]) -> None:
        for p in polynomials:
            if p.degrees()[index] > 0 and (key := str(p)) not in seen:
                seen.add(key)
                # Where the equations depend on time, their limit at large times sets the rate.
                in_time = cells.coefficients(guide.rationalised(p)[1], CLOCK)
                for factor in cells.factors([in_time[max(in_time)]]):
                    ends = (cells.value(factor, {**guide.site.point, index: rate * end}) for end in (_BELOW, _ABOVE))
                    if len(set(map(sign, ends))) > 1:
                        raise _Found(factor)

    def watch(face: Face | None) -> None:
        entries = [x for entry in face.lmi.entries.values() for x in entry.values()] if face else []
        scan([*guide.divisors.values(), *(x.above for x in (*guide.compared, *entries) if isinstance(x, Formula))])
        guide.compared.clear()
        guide.divisors.clear()

    try:
        for quadratic in extreme_quadratics(system) if ansatz.claim.decay != "polynomial" else ():
            guide.eliminate(quadratic)
            watch(None)
        # Just above the best rate, the presolve alone may find what forbids it.
        guide.site.point[index] = rate * _ABOVE
        try:
            watch(reduced(pencil.at(guide.rate)) if len(pencil.entries) <= _SMALL else None)
        finally:
            guide.site.point[index] = rate
        Settling(guide, [], ansatz, backend, watch).solve(pencil.at(guide.rate))
    except _Found as found:
        return found.polynomial
    return None


def root(p: fmpq_mpoly, index: int, guide: Guide) -> Scalar | None:
    """The formula for the root in one variable that is nearest to the guide's point. None past degree 2."""
    parts = cells.coefficients(p, index)
    if max(parts) not in (1, 2):
        return None
    c, b, a = (guide.quotient(parts[exponent]) if exponent in parts else fmpq(0) for exponent in range(3))
    if not a:
        return -c / b
    spread = power(b * b - 4 * a * c, fmpq(1, 2))
    roots = (spread - b) / (2 * a), -(spread + b) / (2 * a)
    return min(roots, key=lambda x: abs(guide.site(x) - guide.site.point[index]))
