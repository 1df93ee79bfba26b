"""Exact rational numbers from their digits."""

from __future__ import annotations

import re

from flint import fmpq, fmpz

from lyapcert.errors import Place, ProblemError
from lyapcert.language import limits
from lyapcert.language.spelling.source import typed
from lyapcert.model.syntax import Node, Number, Operation

NUMBER = r"(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
SIGNED_FRACTION = re.compile(rf"(-?)({NUMBER})(?:/([1-9][0-9]*))?")
_DIGITS_PER_BIT = 0.30102  # log10(2), rounded down so that a number at the limit passes


def decimal_value(digits: str, place: Place) -> fmpq:
    """The value of a decimal literal: 0.1 is 1/10."""
    limits.DIGITS.enforce(len(digits), place)
    if digits.isdigit():
        return fmpq(fmpz(digits))
    mantissa, _, exponent = digits.lower().partition("e")
    power = fmpz(exponent.lstrip("+") or 0)
    limits.EXPONENT.enforce(abs(int(power)), place)
    whole, _, decimals = mantissa.partition(".")
    return within_limit(fmpz(whole + decimals) * fmpq(10) ** (int(power) - len(decimals)), place)


def within_limit(value: fmpq, place: Place | None = None) -> fmpq:
    """The value itself, unless its numerator or denominator has too many digits."""
    limits.DIGITS.enforce(int(value.height_bits() * _DIGITS_PER_BIT), place)
    return value


def plain_number(text: str) -> Node | None:
    """The tree of a signed number or fraction, or None for any other text. Most of a certificate needs no more."""
    match = SIGNED_FRACTION.fullmatch(text)
    if not match:
        return None
    place = Place(text, 0, len(text))
    value = decimal_value(match[2], place)
    number = Number(within_limit(value / decimal_value(match[3], place), place) if match[3] else value, place=place)
    return Operation("negation", (number,), place=place) if match[1] else number


def refuse_decimal_comma(place: Place | None) -> None:
    """Where a comma cannot be read, name the cause if it stands between digits."""
    if place and (comma := re.search(r"(?<![\w.])([0-9]+)\{?,\}?([0-9]+)", typed(place))):
        remedy = f"Write {comma[1]}.{comma[2]} with a point, thousands with no separator, and lists with a space."
        raise ProblemError(f"'{comma[0]}' has a decimal comma", place, remedy)
