"""A Łojasiewicz exponent above 1/2 with noise: the tangent that gives the lowest floor, as a formula.

From A(V) <= noise + growth V - gain V^p, the tangent to the power at a height y gives the rate
gain p y^(p - 1) - growth. With no growth, the floor is lowest at y^p = noise/gain, and is then y itself.
"""

from __future__ import annotations

from collections.abc import Iterator

from flint import fmpq

from lyapcert.exact.elementary import power
from lyapcert.exact.scalars import Scalar, as_rational, is_constant, to_float, tree
from lyapcert.model.syntax import Node, Number, Operation
from lyapcert.model.system import System
from lyapcert.sdp.recognition import simple
from lyapcert.search.lmi import Argument
from lyapcert.search.lojasiewicz.descent import Descent, descents
from lyapcert.search.lojasiewicz.tangents import by_fixed_tangent
from lyapcert.studies.formulas.local import LocalDomain

_ROUGHLY = 0.02
"""The floor is stationary at the best tangent, so a number in its formula may be a simple one this close."""


def by_tangent(system: System, local: LocalDomain, wanted: Scalar | None) -> Iterator[Argument]:
    """The proof at the wanted rate, or at the best tangent. Raises Unsupported if that takes a root of a sum."""
    for descent in _with_floor(system):
        rate = _best_rate(descent, local) if wanted is None else wanted
        limit = system.clock.greatest_contraction
        yield from by_fixed_tangent(system, descent, rate if limit is None else min(rate, limit))


def higher_roots(system: System) -> list[Node]:
    """The root that the best tangent takes, if it is no square root. The range's variables must allow for it."""
    return [
        Operation("power", (tree(descent.noise / descent.gain), Number(fmpq(1, descent.exponent.p))))
        for descent in _with_floor(system)
        if isinstance(descent.exponent, fmpq) and descent.exponent.p > 2
    ]


def _with_floor(system: System) -> list[Descent]:
    """The best descent lemma, if it has noise and constant coefficients."""
    return [
        descent
        for descent in descents(system)[:1]
        if descent.noise and descent.exponent > 1 and descent.root == 1
        if all(map(is_constant, (descent.gain, descent.growth, descent.noise)))
    ]


def _best_rate(descent: Descent, local: LocalDomain) -> Scalar:
    """With p = b/c, y^(p - 1) is (noise/gain)^((b - c)/b). Growth adds growth/gain to it, which is right in order."""
    p, ratio = as_rational(descent.exponent), descent.noise / descent.gain
    if p.p == 2:
        root = power(ratio, fmpq(1, 2))
    else:  # a formula holds no higher root of a number
        number = abs(local.lift(ratio).above.leading_coefficient())
        root = power(ratio / number, fmpq(1, p.p)) * simple(to_float(number) ** (1 / int(p.p)), _ROUGHLY)
    return descent.gain * p * root ** int(p.p - p.q) + (p - 1) * descent.growth
