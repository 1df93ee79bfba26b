"""Proofs that a matrix of functions of time is positive semidefinite for all t > start.

First every entry is shown to be smooth there. Symmetric elimination then reduces the claim to the signs of the
pivots, which signs.py proves.
"""

from collections.abc import Iterator

from flint import fmpq

from lyapcert.exact.balls import certain_sign
from lyapcert.exact.kinds import Matrix, Scalar, Verdict
from lyapcert.exact.ldl import schur_rows
from lyapcert.exact.scalars import enclose, precision
from lyapcert.exact.time import minors
from lyapcert.exact.time.polynomials import polynomial
from lyapcert.exact.time.quotients import Quotient
from lyapcert.exact.time.radicals import Sum, evaluate, multiply, negate, translate
from lyapcert.exact.time.signs import SAMPLES, prove_sign


def never_zero(terms: Sum, start: fmpq) -> bool:
    """Whether the nonzero sum is proved to have no zero on t > start, where each base must be positive."""
    return prove_sign(translate(minors.eventually_positive(terms), start), strict=True).proved


def smooth(functions: list[Quotient], start: fmpq) -> bool:
    """Whether on t > start every base is proved positive, and every denominator nonzero."""
    denominators: list[Sum] = []
    for x in functions:
        if any(start + shift < 0 for shift in x.bases()):
            return False
        if (below := x.below()) not in denominators:
            denominators.append(below)
    return all(never_zero(below, start) for below in denominators)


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
    if isinstance(x, Quotient):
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


def semidefinite_after(matrix: Matrix, start: fmpq) -> Verdict:
    """Whether the symmetric matrix of numbers and functions is smooth and positive semidefinite on t > start."""
    if not smooth([x for i, row in enumerate(matrix) for x in row[i:] if isinstance(x, Quotient)], start):
        return Verdict(False)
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
    return Verdict(True)
