"""Proofs that functions and matrices are positive for all t > start. False always means unproved, not disproved.

A claim about formulas is also for all parameter values in their domain. The start may then be a formula too.
"""

from collections.abc import Iterator

from flint import fmpq

from lyapcert.exact.balls import certain_sign, precision
from lyapcert.exact.budget import Unsupported
from lyapcert.exact.ldl import Matrix, schur_rows
from lyapcert.exact.parametric.formulas import Formula
from lyapcert.exact.scalars import Scalar, enclose, sign
from lyapcert.exact.time import minors
from lyapcert.exact.time.functions import TimeFunction
from lyapcert.exact.time.polynomials import polynomial
from lyapcert.exact.time.radicals import Sum, evaluate, multiply, negate, translate
from lyapcert.exact.time.signs import SAMPLES, Verdict, prove_sign

__all__ = ["Verdict", "nonnegative", "positive", "regular", "semidefinite"]

_PROVED = Verdict(True)


def _never_zero(terms: Sum, start: fmpq) -> bool:
    return prove_sign(translate(minors.eventually_positive(terms), start), strict=True).proved


def _smooth(functions: list[TimeFunction], start: fmpq) -> bool:
    """On t > start, every base is positive and no denominator vanishes."""
    denominators: list[Sum] = []
    for x in functions:
        if any(start + shift < 0 for shift in x.bases()):
            return False
        if (below := x.below()) not in denominators:
            denominators.append(below)
    return all(_never_zero(below, start) for below in denominators)


def _beside(x: Scalar, start: Scalar) -> Scalar:
    """Only a formula can be judged from a start that is one."""
    return start.domain.lift(x) if isinstance(start, Formula) and isinstance(x, TimeFunction) else x


def regular(x: Scalar, start: Scalar, closed: bool) -> bool:
    """x is finite and smooth on t > start and, if closed, has a finite limit at the start."""
    if not isinstance(x, TimeFunction | Formula):
        return True
    try:
        if isinstance(x := _beside(x, start), Formula):
            return x.domain.is_finite(x, start, closed)
        return _smooth([x], fmpq(start)) and (not closed or x.order_at(fmpq(start)) >= 0)
    except Unsupported:
        return False


def positive(x: Scalar, start: Scalar, closed: bool) -> bool:
    """x is regular and positive on t > start and, if closed, so is its limit at the start."""
    try:
        if isinstance(x := _beside(x, start), Formula):
            return regular(x, start, closed) and x.domain.proves(x, (1,), *x.domain.after(x, start, closed))
        if not isinstance(x, TimeFunction):
            return sign(x) > 0
        start = fmpq(start)
        inside = x.sign() > 0 and _smooth([x], start) and _never_zero(x.terms, start)
        return inside and (not closed or x.order_at(start) == 0)
    except Unsupported:
        return False


def nonnegative(x: Scalar, start: Scalar) -> bool:
    """x is regular and nonnegative on t > start."""
    return semidefinite([[x]], start).proved


def _indefinite_at(matrix: Matrix, t: fmpq) -> bool:
    """Whether ball arithmetic finds a negative pivot. Rows with a doubtful pivot are left out."""
    rows = [[enclose(x, t) for x in row[i:]] for i, row in enumerate(matrix)]
    for i, row in enumerate(rows):
        if row[0] < 0:
            return True
        if row[0] > 0:
            for j in range(1, len(row)):
                factor = row[j] / row[0]
                rows[i + j] = [a - factor * b for a, b in zip(rows[i + j], row[j:], strict=True)]
    return False


def _same_sign(x: Scalar) -> Sum:
    """A sum that has the sign of a nonzero x wherever x is finite."""
    if isinstance(x, TimeFunction):
        return multiply(x.terms, x.below())
    return {(): polynomial([x])}


def _pivots(matrix: Matrix) -> Iterator[Sum]:
    """Nonzero sums, all nonnegative exactly if the matrix is semidefinite.

    They vanish at isolated times only. Elsewhere they have the signs of the pivots, and continuity does the rest.
    A zero pivot beside an entry b gives the minor -b² instead.
    """
    if minors.has_radicals(matrix):
        for _, sums in minors.bordered_rows(minors.cleared(matrix)[0]):
            first = next(filter(None, sums))
            yield sums[0] or negate(multiply(first, first))
    else:
        for _, row in schur_rows(matrix):
            yield _same_sign(row[0] or -(next(filter(None, row)) ** 2))


def semidefinite(matrix: Matrix, start: Scalar) -> Verdict:
    """Whether the symmetric matrix is finite, continuous and positive semidefinite for all t > start."""
    if [list(column) for column in zip(*matrix, strict=True)] != matrix:
        raise ValueError("the matrix is not a symmetric list of lists")
    functions = [x for i, row in enumerate(matrix) for x in row[i:] if isinstance(x, TimeFunction)]
    try:
        entries = (_beside(x, start) for row in matrix for x in row)
        if formula := next((x for x in entries if isinstance(x, Formula)), None):
            return Verdict(formula.domain.is_semidefinite(matrix, start))
        if functions:
            return _semidefinite_after(matrix, fmpq(start)) if _smooth(functions, fmpq(start)) else Verdict(False)
        return _PROVED if all(sign(row[0]) > 0 for _, row in schur_rows(matrix)) else Verdict(False, start)
    except Unsupported:
        return Verdict(False)


def _semidefinite_after(matrix: Matrix, start: fmpq) -> Verdict:
    if len(matrix) > 2 and minors.has_radicals(matrix):  # the minors are costly
        with precision(128):
            for offset in SAMPLES:
                if _indefinite_at(matrix, start + offset):
                    return Verdict(False, start + offset)
    earlier: list[Sum] = []

    def usable(t: fmpq) -> bool:
        """A negative pivot refutes the claim only where the elimination before it is valid."""
        return all(certain_sign(evaluate(pivot, t)) for pivot in earlier)

    for pivot in _pivots(matrix):
        pivot = translate(pivot, start)
        verdict = prove_sign(pivot, strict=False, usable=usable)
        if not verdict.proved:
            return verdict if verdict.witness is None else Verdict(False, start + verdict.witness)
        earlier.append(pivot)
    return _PROVED
