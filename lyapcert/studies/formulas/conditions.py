"""The conditions of a piece: where its formulas make a proof, and the equations of a part with no interior."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from flint import fmpq, fmpq_mpoly

from lyapcert.certificate import read_argument, read_conditions
from lyapcert.checker.kernel import refusing
from lyapcert.checker.ranges import prove_piece
from lyapcert.checker.regions import Region
from lyapcert.errors import CertificateError
from lyapcert.exact.parametric import cells
from lyapcert.exact.parametric.domains import NONNEGATIVE, NONZERO, POSITIVE, Constraint, Domain
from lyapcert.exact.parametric.formulas import CLOCK, POWER, Formula
from lyapcert.exact.parametric.trees import sides
from lyapcert.exact.scalars import Scalar, Unsupported, sign, text
from lyapcert.language import read_scalar
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.studies.formulas.guide import Guide, Site, Values
from lyapcert.studies.formulas.rates import root
from lyapcert.studies.formulas.sampling import strictly

_MOST_CONDITIONS = 8


def validity(region: Region, equations: Sequence[str], argument: Mapping[str, Any], values: Values) -> list[str]:
    """Conditions, true at the sample, under which the checker takes the argument. Each refusal suggests one more."""

    def refusal(inequalities: Sequence[str]) -> tuple[Domain, CertificateError] | None:
        problem = region.piece(read_conditions(region.problem, [*equations, *inequalities]))
        domain = region.domain_of(problem)
        try:
            with refusing():
                prove_piece(problem, domain, read_argument(problem, argument), {})
        except CertificateError as error:
            return domain, error
        return None

    found: list[str] = []
    while refused := refusal(found):
        condition = _separating(refused[0], values, _start(refused[0], argument))
        if condition is None or condition in found or len(found) == _MOST_CONDITIONS:
            raise refused[1]
        found = [*(known for known in found if known.replace("<=", "<") != condition), condition]
    for condition in found[:-1]:
        if not refusal(fewer := [other for other in found if other != condition]):
            found = fewer
    return [*equations, *found]


def _start(domain: Domain, argument: Mapping[str, Any]) -> Scalar:
    return Arithmetic({}, domain.symbols).scalar(read_scalar(argument.get("start", "0"), "t", frozenset(domain.names)))


def _critical(domain: Domain, p: fmpq_mpoly, start: Scalar) -> Iterator[fmpq_mpoly]:
    """Polynomials in the parameters whose signs bear on that of p after the start."""
    if parts := domain.split(p):
        for part in reversed(parts):
            yield from _critical(domain, part, start)
    elif p.degrees()[POWER] > 0:
        for part in cells.coefficients(p, POWER).values():
            yield from _critical(domain, part, start)
    else:
        for factor in sorted(cells.factors([p]), key=len):
            moved = domain.lift(domain.lift(domain.quotient(factor)).shifted(start)).above
            moved = domain.rationalised(moved)[1]
            parts_in_time = cells.coefficients(moved, CLOCK)
            yield from cells.factors(parts_in_time.values())
            yield from cells.factors([moved.discriminant(CLOCK)] if max(parts_in_time) > 1 else [])


def _separating(domain: Domain, values: Values, start: Scalar) -> str | None:
    """An inequality that holds at the sample and not everywhere, if possible not where the proof failed."""
    if domain.refuted is None or not isinstance(domain.refuted[0], Formula):
        return None
    (x, point), site = domain.refuted, Site(domain, values)
    point = dict.fromkeys(range(CLOCK + 1, CLOCK + 1 + len(domain.names)), fmpq(1)) | point
    turned = [
        p * side
        for part in (x.above, x.below)
        for p in _critical(domain, part, start)
        if (side := sign(site.polynomial(p)))
    ]
    for p in sorted(turned, key=lambda p: sign(cells.value(p, point))):
        is_zero_there = not cells.value(p, point)
        if is_zero_there or not domain.proves(domain.quotient(p), POSITIVE):
            lower, upper = sides(domain, _even(domain, p))
            return f"{lower} {'<' if is_zero_there or domain.proves(domain.quotient(p), NONNEGATIVE) else '<='} {upper}"
    return None


def _even(domain: Domain, p: fmpq_mpoly) -> fmpq_mpoly:
    """An inequality between two terms reads better squared than with roots."""
    rooted = [index for index, name in enumerate(domain.names, CLOCK + 1) if name in domain.rooted]
    if len(p) == 2 and any(powers[index] % 2 for powers in p.monoms() for index in rooted):
        first, second = (p.context().term(c, powers) for powers, c in p.terms())
        if domain.proves(domain.quotient(first - second), POSITIVE):
            return first * first - second * second
        if domain.proves(domain.quotient(second - first), POSITIVE):
            return second * second - first * first
    return p


def is_thick(domain: Domain, gap: Sequence[Constraint]) -> bool:
    return domain.witness(*strictly([*domain.constraints, *gap])) is not None


def flattened(region: Region, gap: Sequence[Constraint]) -> tuple[list[str], Domain, list[Constraint]]:
    """Equations on whose solutions some of the gap has an interior, their domain, and the gap there."""
    fixed: dict[str, Scalar] = {}
    equations: list[str] = []
    domain, constraints = region.domain, list(gap)
    while not is_thick(domain, constraints):
        name, value, symbols = _equation(domain, constraints)
        fixed = {**{other: _at(x, {**symbols, name: value}) for other, x in fixed.items()}, name: value}
        equations = [f"{other} = {text(x)}" for other, x in fixed.items()]
        domain = region.domain_of(region.piece(read_conditions(region.problem, equations)))
        values = {**domain.symbols, **{other: _at(x, domain.symbols) for other, x in fixed.items()}}
        constraints = [(_at(x, values), signs) for x, signs in gap]
    return equations, domain, constraints


def _at(x: Scalar, values: Mapping[str, Scalar]) -> Scalar:
    return x.at(values) if isinstance(x, Formula) else x


def _equation(domain: Domain, gap: Sequence[Constraint]) -> tuple[str, Scalar, Mapping[str, Scalar]]:
    """A parameter and its value on a gap with no interior, in the symbols of a new domain."""
    point = domain.witness(*gap) or {}
    coordinates = {name: point.get(index, fmpq(1)) for index, name in enumerate(domain.names, CLOCK + 1)}
    guide = Guide(domain, {name: x * x if name in domain.rooted else x for name, x in coordinates.items()}, fmpq(1))
    closed = (x for x, signs in (*gap, *domain.constraints) if 0 in signs and isinstance(x, Formula))
    choices = []
    for p in cells.factors(domain.rationalised(x.above)[1] for x in closed):
        moved = guide.lift(domain.quotient(p).at(guide.symbols)).above
        if not guide.site.polynomial(moved):
            is_partial = domain.witness(*gap, (domain.quotient(p), NONZERO)) is not None
            for index, name in enumerate(domain.names, CLOCK + 1):
                if (degree := moved.degrees()[index]) in (1, 2):
                    divisor = cells.coefficients(moved, index)[degree]
                    choices.append(((is_partial, degree, divisor.total_degree(), -index), name, index, moved))
    if not choices:
        raise Unsupported("a boundary of the range cannot be solved for one of the parameters")
    _, name, index, p = min(choices, key=lambda choice: choice[0])
    value: Scalar = root(p, index, guide)
    return name, value * value if name in domain.rooted else value, guide.symbols
