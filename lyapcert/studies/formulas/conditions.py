"""Where a proof in formulas is valid: inequalities that hold at the sample point, and under which the checker agrees.

When the checker refuses, it leaves behind the formula whose sign it could not prove, and a point where that sign is
wrong. A factor of the formula that separates this point from the sample becomes one more condition.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from flint import fmpq_mpoly

from lyapcert.certificate import read_argument
from lyapcert.checker.kernel import refusing
from lyapcert.checker.ranges import prove_piece
from lyapcert.errors import CertificateError
from lyapcert.exact.linear import ONE
from lyapcert.exact.parametric import cells
from lyapcert.exact.parametric.domains import NONNEGATIVE, POSITIVE, Domain
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.parametric.trees import sides
from lyapcert.exact.parametric.variables import CLOCK, POWER
from lyapcert.exact.scalars import Scalar, sign
from lyapcert.language import read_scalar
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.studies.formulas.boundaries import Part
from lyapcert.studies.formulas.local import SamplePoint, Values, parameter_indices

_MOST_CONDITIONS = 8
"""A piece that needs more is too small, and too hard to read, to be of use."""


class _Refusal(NamedTuple):
    domain: Domain
    error: CertificateError


def conditions_of(part: Part, argument: Mapping[str, Any], values: Values) -> list[str]:
    """The part's equations and the inequalities that the argument needs. Raises CertificateError if none serve."""
    found: list[str] = []
    while refusal := _refusal(part, found, argument):
        condition = _separating(refusal.domain, values, _start(refusal.domain, argument))
        if condition is None or condition in found or len(found) == _MOST_CONDITIONS:
            raise refusal.error
        # A strict inequality replaces its non-strict form.
        found = [*(known for known in found if known.replace("<=", "<") != condition), condition]
    for condition in found[:-1]:
        if not _refusal(part, fewer := [other for other in found if other != condition], argument):
            found = fewer
    return [*part.equations, *found]


def _refusal(part: Part, inequalities: Sequence[str], argument: Mapping[str, Any]) -> _Refusal | None:
    problem = part.problem(inequalities)
    domain = part.region.domain_of(problem)
    try:
        with refusing():
            prove_piece(problem, domain, read_argument(problem, argument), {})
    except CertificateError as error:
        return _Refusal(domain, error)
    return None


def _start(domain: Domain, argument: Mapping[str, Any]) -> Scalar:
    return Arithmetic({}, domain.symbols).scalar(read_scalar(argument.get("start", "0"), "t", frozenset(domain.names)))


def _separating(domain: Domain, values: Values, start: Scalar) -> str | None:
    """An inequality that holds at the sample and not everywhere, if possible not where the proof failed."""
    if domain.refuted is None or not isinstance(domain.refuted[0], Formula):
        return None
    formula, sample = domain.refuted[0], SamplePoint(domain, values)
    failure = dict.fromkeys(parameter_indices(domain).values(), ONE) | domain.refuted[1]
    positive_at_sample = [
        p * side
        for polynomial in (formula.above, formula.below)
        for p in _critical_polynomials(domain, polynomial, start)
        if (side := sign(sample.polynomial(p)))
    ]
    for p in sorted(positive_at_sample, key=lambda p: sign(cells.value(p, failure))):
        vanishes_at_failure = not cells.value(p, failure)
        if vanishes_at_failure or not domain.proves(domain.quotient(p), POSITIVE):
            is_strict = vanishes_at_failure or domain.proves(domain.quotient(p), NONNEGATIVE)
            lower, upper = sides(domain, _without_roots(domain, p))
            return f"{lower} {'<' if is_strict else '<='} {upper}"
    return None


def _critical_polynomials(domain: Domain, p: fmpq_mpoly, start: Scalar) -> Iterator[fmpq_mpoly]:
    """Polynomials in the parameters alone, whose signs bear on that of p at the times after the start.

    For a + b sqrt(q) they are those of a^2 - b^2 q, b and a. For a polynomial in t - start they are its
    coefficients and its discriminant, since its positive roots come and go only where one of these vanishes.
    """
    if parts := domain.split(p):
        for part in reversed(parts):
            yield from _critical_polynomials(domain, part, start)
    elif p.degrees()[POWER] > 0:
        for part in cells.coefficients(p, POWER).values():
            yield from _critical_polynomials(domain, part, start)
    else:
        for factor in sorted(cells.factors([p]), key=len):
            from_start = domain.lift(domain.lift(domain.quotient(factor)).shifted(start)).above
            from_start = domain.rationalised(from_start)[1]
            coefficients = cells.coefficients(from_start, CLOCK)
            yield from cells.factors(coefficients.values())
            if max(coefficients) > 1:
                yield from cells.factors([from_start.discriminant(CLOCK)])


def _without_roots(domain: Domain, p: fmpq_mpoly) -> fmpq_mpoly:
    """A polynomial of the same sign. An inequality between two terms reads better squared than with roots."""
    rooted = [index for name, index in parameter_indices(domain).items() if domain.rooted.get(name) == 2]
    if len(p) == 2 and any(powers[index] % 2 for powers in p.monoms() for index in rooted):
        terms = [p.context().term(c, powers) for powers, c in p.terms()]
        for first, second in (terms, terms[::-1]):
            if domain.proves(domain.quotient(first - second), POSITIVE):
                return first * first - second * second
    return p
