"""The exact LDLᵀ factorisation, which decides whether a matrix is semidefinite and writes it as a sum of squares.

For a > 0, [[a, bᵀ], [b, C]] is positive semidefinite exactly if the Schur complement C - b bᵀ/a is. For a = 0 it is so
exactly if b = 0 and C is. So singular matrices need no pivoting.
"""

from collections.abc import Iterator

from flint import fmpq

from lyapcert.exact.budget import spend
from lyapcert.exact.kinds import Matrix, Scalar, Squares, most_general
from lyapcert.exact.scalars import cost, sign

_ZERO = fmpq(0)
_INVERSION = 50  # an inverse is charged as this many operations: in a number field it solves a linear system


def schur_rows(matrix: Matrix) -> Iterator[tuple[int, list[Scalar]]]:
    """Each nonzero row i, from its diagonal on, once the rows before it are eliminated.

    The matrix is semidefinite exactly if each row starts with a positive pivot. A zero pivot ends the elimination.
    """
    rows = [row[i:] for i, row in enumerate(matrix)]
    for i, row in enumerate(rows):
        if not any(row):
            continue
        yield i, row
        if not row[0]:
            return
        support = [(j, entry) for j, entry in enumerate(row) if j and entry]
        if not support:
            spend(0)  # still stops if the budget ran out earlier
            continue
        spend(_INVERSION * cost(row[0]))
        inverse = fmpq(1) / row[0]
        for position, (j, entry) in enumerate(support):
            factor, target = entry * inverse, rows[i + j]
            spend(2 * (len(support) - position) * cost(factor))
            for k, other in support[position:]:
                target[k - j] -= factor * other


def squares(matrix: Matrix) -> Squares:
    """Pairs (weight, vector) whose weight * vector vectorᵀ add up to a semidefinite matrix. Vectors lead with 1."""
    if (entry := most_general(matrix)) is not None and (found := entry.squares(matrix)) is not None:
        return found
    terms: Squares = []
    for i, row in schur_rows(matrix):
        if not row[0]:
            raise ValueError("the matrix is not semidefinite")
        inverse = fmpq(1) / row[0]
        terms.append((row[0] + _ZERO, [*[_ZERO] * i, *(entry * inverse for entry in row)]))
    return terms


def negative_direction(matrix: Matrix) -> list[Scalar] | None:
    """A vector v with vᵀ matrix v < 0, or None if the constant matrix is semidefinite."""
    size = len(matrix)
    eliminated: list[tuple[int, list[Scalar]]] = []

    def lifted(index: int) -> list[Scalar]:
        """The unit vector, completed so that the squares of the eliminated rows vanish on it."""
        vector: list[Scalar] = [fmpq(j == index) for j in range(size)]
        for i, row in reversed(eliminated):
            vector[i] = -sum(a * b for a, b in zip(row, vector[i:], strict=True)) / row[0]
        return vector

    for i, row in schur_rows(matrix):
        if sign(row[0]) < 0:
            return lifted(i)
        if not row[0]:  # the form is linear along this direction, with a nonzero slope from another one
            j = next(j for j, entry in enumerate(row) if entry)
            other = lifted(i + j)
            value = sum(other[a] * matrix[a][b] * other[b] for a in range(size) for b in range(size))
            step = -(value + 1) / (2 * row[j])
            return [a + step * b for a, b in zip(other, lifted(i), strict=True)]
        eliminated.append((i, row))
    return None
