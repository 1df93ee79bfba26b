"""Symmetric elimination without division, for matrices of functions with radicals.

Quotients of such functions are slow or impossible to reduce. But the i-th pivot is the quotient of two successive
leading principal minors, so the minors alone give its sign.
"""

from collections.abc import Iterator

from flint import fmpq

from lyapcert.exact.budget import Unsupported
from lyapcert.exact.kinds import Matrix, Scalar
from lyapcert.exact.scalars import sign
from lyapcert.exact.time.expansions import leading_term
from lyapcert.exact.time.polynomials import ONE, AlgebraicPoly, gcd, poly_bits, polynomial
from lyapcert.exact.time.quotients import Quotient
from lyapcert.exact.time.radicals import Sum, add, multiply, negate, times

_MAX_WORK = 1_000_000  # products of small polynomials; Laplace's expansion doubles in cost with each row


def has_radicals(matrix: Matrix) -> bool:
    """Whether some function in the matrix is not a quotient of rational polynomials."""
    return any(
        x.divisor or any(x.terms) or isinstance(x.terms[()], AlgebraicPoly) or isinstance(x.denominator, AlgebraicPoly)
        for row in matrix
        for x in row
        if isinstance(x, Quotient)
    )


def eventually_positive(terms: Sum) -> Sum:
    """The nonzero sum or its negative, whichever is positive for large t."""
    return terms if sign(leading_term(terms)[1]) > 0 else negate(terms)


def cleared(matrix: Matrix) -> tuple[list[list[Sum]], Sum]:
    """The matrix times a common denominator that is positive for large t, and that denominator."""
    denominator, divisors = ONE, []
    for x in (x for row in matrix for x in row if isinstance(x, Quotient)):
        denominator = denominator * (x.denominator // gcd(denominator, x.denominator))
        if x.divisor and x.divisor not in divisors:
            divisors.append(x.divisor)

    def numerator(x: Scalar) -> Sum:
        parts = x if isinstance(x, Quotient) else Quotient({(): polynomial([x])} if x else {})
        terms = times(parts.terms, denominator // parts.denominator)
        for divisor in divisors:
            if divisor != parts.divisor:
                terms = multiply(terms, divisor)
        return terms

    common = numerator(fmpq(1))
    if eventually_positive(common) is common:
        return [[numerator(x) for x in row] for row in matrix], common
    return [[numerator(-x) for x in row] for row in matrix], negate(common)


def _size(terms: Sum) -> float:
    """The work of multiplying by the sum, in products of small polynomials."""
    return sum(1 + p.degree() * (isinstance(p, AlgebraicPoly) + poly_bits(p) / 4096) for p in terms.values())


def bordered_rows(matrix: list[list[Sum]]) -> Iterator[tuple[int, list[Sum]]]:
    """Like `schur_rows`, with each row multiplied by the first entry of the row before it.

    Entry j of row i is the minor on the rows kept so far and i, and on the same columns and i + j.
    """
    kept: tuple[int, ...] = ()
    known: dict[tuple[int, ...], Sum] = {(): {(): ONE}}  # by their columns, the minors on the first kept rows
    work = 0.0

    def minor(row: int, columns: tuple[int, ...]) -> Sum:
        """Laplace's expansion along `row`, which comes after the first len(columns) - 1 kept rows."""
        nonlocal work
        total: Sum = {}
        for position, column in enumerate(columns):
            if entry := matrix[row][column]:
                rest = columns[:position] + columns[position + 1 :]
                if rest not in known:
                    known[rest] = minor(kept[len(rest) - 1], rest)
                work += 1 + _size(entry) * _size(known[rest])
                if work > _MAX_WORK:
                    raise Unsupported("a matrix with fractional powers is too large")
                total = add(total, multiply(entry if (len(rest) - position) % 2 == 0 else negate(entry), known[rest]))
        return total

    for i in range(len(matrix)):
        row = [minor(i, (*kept, j)) for j in range(i, len(matrix))]
        if any(row):
            yield i, row
            if not row[0]:
                return
            kept = (*kept, i)
            known.update({(*kept[:-1], j): entry for j, entry in enumerate(row, i)})
