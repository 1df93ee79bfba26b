"""Where an exponent a of time ranges: the powers in the proof at a sample point, read as i + j a with whole i and j."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import fmpq

from lyapcert.exact.linear import Combination
from lyapcert.exact.parametric.cells import coefficients
from lyapcert.exact.parametric.variables import POWER
from lyapcert.exact.scalars import Scalar, Unsupported, leading, text
from lyapcert.model.system import System
from lyapcert.sdp.lmi import Lmi, Position, Row
from lyapcert.search.lmi import Unknown
from lyapcert.studies.formulas.local import LocalDomain

_MULTIPLES = (0, -1, 1, -2, 2, -3, 3, -4, 4)
"""The j that are tried, the likeliest first. A sample of a has three digits, so at most one of them fits."""


def exponent_formula(number: Scalar, local: LocalDomain) -> Scalar:
    """The i + j a that has this value at the sample."""
    for multiple in (local.exponent * j for j in _MULTIPLES):
        if isinstance(i := number - local.point(multiple), fmpq) and i.q == 1:
            return multiple + i
    raise Unsupported("a power of time in the proof is no formula in the exponent")


def exponent_choices(
    system: System, found: Sequence[Unknown], values: Sequence[Scalar], local: LocalDomain
) -> Iterator[list[list[Scalar]]]:
    """Ever larger sets of exponents for each unknown, whose values at the sample are given.

    First comes the leading exponent alone. Then multipliers also get the lower ones that arise as products of V's
    terms with the coefficients of the equations. Last, each unknown also gets the exponent of its derivative.
    """
    tops = [[exponent_formula(leading(x)[0], local)] if x else [] for x in values]
    yield tops
    in_v = [e for unknown, top in zip(found, tops, strict=True) if unknown.field == "lyapunov" for e in top]
    products = sorted(
        {e + leading(x)[0] for e in in_v for x in system.varying}, key=lambda e: (-local.point(e), text(e))
    )
    lower = [
        [e for e in products if local.point(e) < local.point(top[0])]
        if top and unknown.signed and unknown.field != "weight"
        else []
        for unknown, top in zip(found, tops, strict=True)
    ]
    yield [top + rest for top, rest in zip(tops, lower, strict=True)]
    yield [list(dict.fromkeys([*top, *(e - 1 for e in top), *rest])) for top, rest in zip(tops, lower, strict=True)]


def split_by_exponent(lmi: Lmi, local: LocalDomain) -> Lmi:
    """With u = (t + shift)^a, the matrix is a sum of u^j M_j(t). Ask that each M_j, which is rational, be semidefinite.

    That is enough since u > 0, and it asks nothing of how u compares with the whole powers of t.
    """
    rows: dict[tuple[int, Row], Row] = {}
    entries: dict[Position, Combination] = {}
    for position, entry in sorted(lmi.entries.items()):
        for j, part in _by_power_of_u(entry, local).items():
            first, second = sorted(rows.setdefault((j, row), Row(0, len(rows))) for row in position)
            entries[first, second] = part
    return Lmi(entries, [part for equality in lmi.equalities for part in _by_power_of_u(equality, local).values()])


def _by_power_of_u(combination: Combination, local: LocalDomain) -> dict[int, Combination]:
    found: dict[int, Combination] = {}
    for key, x in combination.items():
        x = local.lift(x)
        if len(below := coefficients(x.below, POWER)) > 1:
            raise Unsupported("a denominator holds a sum of powers whose exponents range")
        [(low, divisor)] = below.items()
        for j, part in coefficients(x.above, POWER).items():
            found.setdefault(j - low, Combination()).add({key: local.quotient(part, divisor)})
    return found
