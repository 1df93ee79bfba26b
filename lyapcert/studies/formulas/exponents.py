"""Where an exponent of time ranges: the powers in the proof at a sample point, read as formulas in that exponent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import fmpq

from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ZERO, Combination
from lyapcert.exact.parametric.cells import coefficients
from lyapcert.exact.parametric.formulas import POWER
from lyapcert.exact.scalars import Scalar, Unsupported, leading, series, text
from lyapcert.model.system import System
from lyapcert.sdp.lmi import Lmi, Position
from lyapcert.search.lmi import Unknown
from lyapcert.studies.formulas.guide import Guide

_MULTIPLES = (0, -1, 1, -2, 2, -3, 3, -4, 4)


def order_of(number: Scalar, guide: Guide) -> Scalar:
    """The i + j a, for the exponent a that ranges and whole i and j, that has this value at the sample."""
    for order in (guide.exponent * count for count in _MULTIPLES):
        if isinstance(rest := number - guide.site(order), fmpq) and rest.q == 1:
            return order + rest
    raise Unsupported("a power of time in the proof is no formula in the exponent")


def order_choices(
    system: System, found: Sequence[Unknown], values: Sequence[Scalar], guide: Guide
) -> Iterator[list[list[Scalar]]]:
    """For each unknown, its leading order; then also the lower ones that V's orders give; then those a step lower."""
    tops = [[order_of(leading(x)[0], guide)] if x else [] for x in values]
    in_v = [order for unknown, top in zip(found, tops, strict=True) if unknown.field == "lyapunov" for order in top]
    made = {order + leading(x)[0] for order in in_v for x in system.varying}
    ranked = sorted(made, key=lambda order: (-guide.site(order), text(order)))
    lower = [
        [order for order in ranked if top and guide.site(order) < guide.site(top[0])]
        if unknown.signed and index
        else []
        for index, (unknown, top) in enumerate(zip(found, tops, strict=True))
    ]
    yield tops
    yield [top + rest for top, rest in zip(tops, lower, strict=True)]
    yield [
        list(dict.fromkeys([*top, *(order - 1 for order in top), *rest])) for top, rest in zip(tops, lower, strict=True)
    ]


def coefficient_of(value: Scalar, order: Scalar, guide: Guide) -> Scalar:
    """Of a power of t + shift in a function at the sample."""
    return series(value, guide.shift, guide.site(order)).get(guide.site(order), ZERO)


def antiderivative(x: Scalar, guide: Guide) -> Scalar:
    """Of a sum of powers of t + shift."""
    x, s = guide.lift(x), guide.clock + guide.shift
    [(low, divisor)] = guide.by_order(x.below).items()
    terms = {order - low + 1: c / divisor for order, c in guide.by_order(x.above).items()}
    return sum((power(s, order) * c / order for order, c in terms.items()), ZERO)


def by_exponent(lmi: Lmi, guide: Guide) -> Lmi:
    """A copy of the rows for each multiple of the exponent. Each copy is rational in t, and is to hold by itself."""

    def parts(combination: Combination) -> dict[int, Combination]:
        found: dict[int, Combination] = {}
        for key, x in combination.items():
            x = guide.lift(x)
            if len(below := coefficients(x.below, POWER)) > 1:
                raise Unsupported("a denominator holds a sum of powers whose exponents range")
            [(low, divisor)] = below.items()
            for count, part in coefficients(x.above, POWER).items():
                found.setdefault(count - low, Combination()).add({key: guide.quotient(part, divisor)})
        return found

    rows: dict[tuple[int, int], int] = {}
    entries: dict[Position, Combination] = {}
    for position, entry in sorted(lmi.entries.items()):
        for count, part in parts(entry).items():
            i, j = sorted(rows.setdefault((count, row), len(rows)) for row in position)
            entries[i, j] = part
    return Lmi(entries, [part for equality in lmi.equalities for part in parts(equality).values()])
