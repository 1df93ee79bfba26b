"""Numbers and forms as text in the notation of measures, so that whatever is printed can be typed back in."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from flint import fmpq

from lyapcert.checker.obligations import blocks, dense, gram_entries
from lyapcert.exact.budget import metered
from lyapcert.exact.elementary import power
from lyapcert.exact.ldl import squares
from lyapcert.exact.linear import ZERO
from lyapcert.exact.positivity import regular
from lyapcert.exact.scalars import Scalar, Unsupported, is_constant, leading, series, shifts, sign, text
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import ATOM, UNIT, Form, Vector
from lyapcert.model.system import System
from lyapcert.report.expressions import decimal, decimal_text, whole_decimal

Summand = tuple[Scalar, str]
"""A coefficient and what it multiplies, which is empty for a constant."""

_LONG = re.compile(r"\d{6}|root")
_MOST_ROWS = 6
_LONGEST = 24
_LONGEST_SERIES = 12
_LONGEST_WEIGHT = 70


def pieces(formula: str) -> list[str]:
    """The formula, cut before each + or - that stands between blanks and outside all brackets."""
    depth, in_norm, cuts = 0, False, [0]
    for index, character in enumerate(formula):
        depth += (character in "([<") - (character in ")]>")
        in_norm ^= character == "|"
        if character in "+-" and not depth and not in_norm and formula[index - 1 : index] == " ":
            cuts.append(index)
    return [formula[start:end].strip() for start, end in pairwise([*cuts, len(formula)])]


def is_sum(formula: str) -> bool:
    return len(pieces(formula)) > 1


class Notation:
    """Writes one system's values. Unless `exact`, long numbers become decimals, and `rounded` records that one did."""

    def __init__(self, system: System, exact: bool = False, start: fmpq = ZERO) -> None:
        self.system, self.exact, self.start = system, exact, start
        self.clock = system.problem.clock
        self.rounded = False

    def scalar(self, value: Scalar, up: bool = False) -> str:
        written = text(value, self.clock)
        if self.exact and isinstance(value, fmpq) and value.q > 10**6 and (digits := whole_decimal(value)):
            return decimal_text(digits)
        if self.exact or self.system.dynamics.symbols:
            return written
        if is_constant(value):
            if len(written) <= _LONGEST and not _LONG.search(written):
                return written
            digits = decimal(value, up)
            self.rounded |= digits != decimal(value, not up)
            return decimal_text(digits)
        return (_LONG.search(written) and self._sum_of_powers(value)) or written

    def _sum_of_powers(self, function: Scalar) -> str | None:
        shift = min(shifts(function), default=ZERO)
        terms = sorted(series(function, shift, leading(function)[0] - _LONGEST_SERIES).items(), reverse=True)
        powers = [(coefficient, power(TIME + shift, exponent)) for exponent, coefficient in terms]
        if function - sum((coefficient * value for coefficient, value in powers), ZERO):
            return None
        return self.sum(self._power_term(coefficient, value) for coefficient, value in powers)

    def _power_term(self, coefficient: Scalar, value: Scalar) -> Summand:
        if is_constant(value):
            return coefficient, ""
        if _LONG.search(text(coefficient)):
            return coefficient, text(value, self.clock)
        return fmpq(sign(coefficient)), text(coefficient * sign(coefficient) * value, self.clock)

    def sum(self, summands: Iterable[Summand]) -> str:
        written = ""
        for coefficient, name in summands:
            negative = self._is_negative(coefficient)
            factor = self.scalar(-coefficient if negative else coefficient)
            if name and is_sum(name) and (negative or factor != "1"):
                name = f"({name})"
            if is_sum(factor) and (name or negative):
                factor = f"({factor})"
            written += " - " if negative else " + "
            written += self._product(factor, name) if name else factor
        return ("-" if written[1:2] == "-" else "") + written[3:] or "0"

    def _product(self, factor: str, name: str) -> str:
        if factor == "1":
            return name
        if name.startswith("1/"):
            return f"({factor}){name[1:]}" if "/" in factor else factor + name[1:]
        # A blank reads best, but after a division only a norm or an inner product leaves no doubt.
        spaced = name[0] in "|<" or (name[0] == "(" and "/" not in factor and not factor[-1].isalpha())
        return f"{factor} {name}" if spaced and not self.exact else f"{factor}*{name}"

    def vector(self, vector: Vector) -> str:
        return self.sum((vector[row], self.system.rows[row]) for row in sorted(vector))

    def form(self, form: Form) -> str:
        summands = self.summands(form)
        first = next((summand for summand in summands if not self._is_negative(summand[0])), None)
        return self.sum(sorted(summands, key=lambda summand: summand is not first))

    def _is_negative(self, value: Scalar) -> bool:
        return text(value, self.clock).startswith("-")

    def summands(self, form: Form) -> list[Summand]:
        """Function values first and the constant last. Squares are completed where that is shorter."""
        found = [(form[term], self.system.name(term)) for term in sorted(form) if term[0] == ATOM and term != UNIT]
        entries = gram_entries(form)
        for rows in sorted(blocks(entries)):
            if rows != [ATOM]:
                plain = [(form[term], self.system.name(term)) for term in sorted(form) if term[0] in rows]
                choices = [plain, *self._completions(entries, rows)]
                found += min(choices, key=lambda choice: len(Notation(self.system, exact=True).sum(choice)))
        return found + ([(form[UNIT], "")] if UNIT in form else [])

    def _completions(self, entries: dict[tuple[int, int], Scalar], rows: list[int]) -> Iterator[list[Summand]]:
        """The block as positive squares with no pole, for each choice of the first pivot."""
        if not 1 < len(rows) <= _MOST_ROWS or not all(self._is_simple(x) for (i, _), x in entries.items() if i in rows):
            return
        for first in range(len(rows)):
            order = rows[first:] + rows[:first]
            with suppress(ValueError, Unsupported, ZeroDivisionError):
                found = [
                    (weight * vector[min(vector)] * vector[min(vector)], vector / vector[min(vector)])
                    for weight, vector in _squares(entries, order)
                ]
                values = [value for weight, vector in found for value in (weight, *vector.values())]
                if not any(self._is_negative(weight) for weight, _ in found) and all(map(self._is_simple, values)):
                    yield [(weight, f"|{self.vector(vector)}|^2") for weight, vector in found]

    def _is_simple(self, value: Scalar) -> bool:
        written = text(value, self.clock)
        return len(written) <= _LONGEST and not _LONG.search(written) and regular(value, self.start, closed=True)

    def squares(self, remainder: Form) -> list[Summand] | None:
        """A remainder that the checker accepted, as a sum of squares. None if their coefficients would fill a page."""
        entries = gram_entries(remainder)
        try:
            found = [square for rows in sorted(blocks(entries)) for square in _squares(entries, rows)]
        except Unsupported:
            return None
        values = (value for weight, vector in found for value in (weight, *vector.values()))
        if any(len(Notation(self.system).scalar(value)) > _LONGEST_WEIGHT for value in values):
            return None
        return [(weight, "" if ATOM in vector else f"|{self.vector(vector)}|^2") for weight, vector in found]


def _squares(entries: dict[tuple[int, int], Scalar], rows: list[int]) -> list[tuple[Scalar, Vector]]:
    with metered():
        found = squares(dense(entries, rows))
    return [(weight, Vector().add(dict(zip(rows, vector, strict=True)))) for weight, vector in found]
