"""A start that moves with the parameters, for a flow whose behaviour at large times sets in ever later.

In x'' + (r/t) x' + mu x = 0, solutions are overdamped until t = r/(2 sqrt(mu)) and oscillate after that. The rate of
the oscillation cannot be proved from before. Such a change happens where two eigenvalues of the equations with frozen
coefficients meet, which is at a root of the discriminant of their characteristic polynomial.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from flint import fmpq, fmpq_mpoly

from lyapcert.checker.kernel import verify
from lyapcert.errors import CertificateError
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ZERO
from lyapcert.exact.parametric.cells import coefficients, factors
from lyapcert.exact.parametric.domains import POSITIVE, Domain
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.parametric.variables import CLOCK
from lyapcert.exact.scalars import Scalar
from lyapcert.model.system import System
from lyapcert.sdp.recognition import simple
from lyapcert.search.linearised import extreme_quadratics, is_flat
from lyapcert.search.lmi import Argument
from lyapcert.studies.formulas.local import LocalDomain, SamplePoint, Values

_MULTIPLES = (2, 8)
"""Of the time of the last meeting. Close to it V has no room, so the proof starts well after."""
_ROUGHLY = 0.2
"""Only the size of that time matters, so its numerical factor is made a simple one."""
_FAR_FACTORS = (fmpq(4), fmpq(64), fmpq(1024))
"""The sample points lie close together, and would not show that a proof fails where the start is large."""


def late_starts(system: System, local: LocalDomain) -> list[Scalar]:
    """Formulas for times after which no two eigenvalues on an extreme quadratic meet. None, if a number would do."""
    # A clock that moves in steps starts at a whole number, which no formula is.
    if system.clock.step or not system.varying or local.exponent or is_flat(system):
        return []
    shift = _shift(system, local)
    local.divisors.clear()
    for quadratic in extreme_quadratics(system):
        local.note_modes(quadratic)
    characteristic = factors(local.rationalised(p)[1] for p in local.divisors.values())
    meetings = factors(p.discriminant(local.rate_index) for p in characteristic if p.degrees()[local.rate_index] > 1)
    in_shifted_time = (local.lift(local.lift(local.quotient(p)).shifted(-shift)).above for p in meetings)
    last = sum(dict.fromkeys(size for p in in_shifted_time for size in _root_sizes(p, local)), ZERO)
    return [multiple * last for multiple in _MULTIPLES] if isinstance(last, Formula) else []


def moving_start(system: System, argument: Argument, local: LocalDomain) -> Scalar | None:
    """The last time, as a formula, at which a multiplier or a minor of the proof changes sign. None if it has none.

    With Hessian damping beta, a multiplier is t - beta. No number will do as the start for all beta, but beta will.
    Only factors that are linear in time are looked at.
    """
    if system.clock.step or local.exponent:
        return None
    local.compared.clear()
    with suppress(CertificateError):
        verify(system, *argument)
    signed = [local.rationalised(p)[1] for x in local.compared if isinstance(x, Formula) for p in (x.above, x.below)]
    roots = [local.root(p, CLOCK) for p in factors(signed) if p.degrees()[CLOCK] == 1]
    later = [root for root in roots if isinstance(root, Formula) and root > system.dynamics.earliest]
    return max(later, default=None)


def far_points(domain: Domain, local: LocalDomain, start: Scalar) -> list[Values]:
    """Points of the domain at which the start is much later than at the sample. A proof should serve there too."""
    near = {name: local.point.values[name] for name in domain.names}
    moved = ({**near, name: x * by**side} for name, x in near.items() for by in _FAR_FACTORS for side in (1, -1))
    inside = (values for values in moved if SamplePoint(domain, values).satisfies(domain.constraints))
    is_later = start - local.point(start), POSITIVE
    return [values for values in inside if SamplePoint(local, values).satisfies([is_later])]


def _shift(system: System, local: LocalDomain) -> fmpq:
    """The least c of the t + c by which the equations divide, if it is positive."""
    poles = (local.quotient(p / p.leading_coefficient()) for p in factors(local.lift(x).below for x in system.varying))
    return max(ZERO, min((c for pole in poles if isinstance(c := pole - local.clock, fmpq)), default=ZERO))


def _root_sizes(p: fmpq_mpoly, local: LocalDomain) -> Iterator[Scalar]:
    """Roughly |a[n-j]/a[n]|^(1/j) for the coefficients a of p in time, for j = 1 and 2.

    The sum over all j bounds the roots (Lagrange). Formulas hold no higher root than a square one.
    """
    parts = coefficients(p, CLOCK)
    degree = max(parts)
    for j in (1, 2):
        if degree - j in parts:
            ratio = local.lift(local.quotient(parts[degree - j], parts[degree]))
            number = abs(ratio.above.leading_coefficient())
            yield power(abs(ratio / number), fmpq(1, j)) * simple(float(number) ** (1 / j), _ROUGHLY)
