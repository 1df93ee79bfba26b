"""A start that moves with the parameters, for a flow whose late behaviour sets in ever later."""

from __future__ import annotations

from collections.abc import Iterator

from flint import fmpq, fmpq_mpoly

from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ZERO
from lyapcert.exact.parametric.cells import coefficients, factors
from lyapcert.exact.parametric.domains import POSITIVE, Domain
from lyapcert.exact.parametric.formulas import CLOCK, Formula
from lyapcert.exact.scalars import Scalar
from lyapcert.model.system import System
from lyapcert.sdp.guessing import simple
from lyapcert.search.linearised import extreme_quadratics, is_flat
from lyapcert.studies.formulas.guide import Guide, Site, Values
from lyapcert.studies.formulas.sampling import holds

_FAR = fmpq(4), fmpq(64), fmpq(1024)


def late_starts(system: System, guide: Guide) -> list[Scalar]:
    """Multiples of a time after which no two modes of an extreme quadratic meet, as when damping turns weak."""
    if system.problem.clock != "t" or not system.varying or guide.exponent or is_flat(system):
        return []
    shift = _shift(system, guide)
    guide.divisors.clear()
    for quadratic in extreme_quadratics(system):
        guide.eliminate(quadratic)
    modes = factors(guide.rationalised(p)[1] for p in guide.divisors.values())
    meetings = factors(p.discriminant(guide.rate_index) for p in modes if p.degrees()[guide.rate_index] > 1)
    sizes = (size for p in meetings for size in _root_sizes(guide.lift(guide.quotient(p)).shifted(-shift).above, guide))
    late = sum(dict.fromkeys(sizes), ZERO)
    return [2 * late, 8 * late] if isinstance(late, Formula) else []


def far_points(domain: Domain, guide: Guide, start: Scalar) -> list[Values]:
    """Points of the domain at which the start is much later than at the guide's. A proof should serve there too."""
    near = {name: guide.site.values[name] for name in domain.names}
    moved = ({**near, name: x * factor**side} for name, x in near.items() for factor in _FAR for side in (1, -1))
    inside = (values for values in moved if holds(Site(domain, values), domain.constraints))
    return [values for values in inside if holds(Site(guide, values), [(start - guide.site(start), POSITIVE)])]


def _shift(system: System, guide: Guide) -> fmpq:
    """The least c of the t + c by which the equations divide, if it is positive."""
    poles = (guide.quotient(p / p.leading_coefficient()) for p in factors(guide.lift(x).below for x in system.varying))
    return max(ZERO, min((c for pole in poles if isinstance(c := pole - guide.clock, fmpq)), default=ZERO))


def _root_sizes(p: fmpq_mpoly, guide: Guide) -> Iterator[Scalar]:
    """The terms of Lagrange's bound on the roots in time, as far as square roots express them, and roughly."""
    parts = coefficients(p, CLOCK)
    top = max(parts)
    for drop in (1, 2):
        if top - drop in parts:
            ratio = guide.lift(guide.quotient(parts[top - drop], parts[top]))
            number = abs(ratio.above.leading_coefficient())
            yield power(abs(ratio / number), fmpq(1, drop)) * simple(float(number) ** (1 / drop), 0.2)
