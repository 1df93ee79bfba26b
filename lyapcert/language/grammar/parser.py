"""A formula as sums, products and brackets. What a product means is left to the roles of its names.

The grammar, over the kinds of tokens, is

    statement = sum {relation sum}
    sum       = {sign} term {sign {sign} term}
    term      = factor {[join [sign]] factor}
    factor    = primary {mark | power {sign} primary}
    primary   = atom | open sum {comma sum} close

and each line is one method of the parser, which looks one token ahead.
"""

from __future__ import annotations

from typing import NamedTuple, NoReturn

from flint import fmpq

from lyapcert.errors import Place, ProblemError
from lyapcert.language import limits
from lyapcert.language.grammar.numbers import refuse_decimal_comma
from lyapcert.language.grammar.tokens import Kind, Token, tokenize
from lyapcert.language.grammar.words import Context, Word
from lyapcert.language.spelling.source import Source, between, typed


class Group(NamedTuple):
    """An opening bracket, and the sums between its commas."""

    bracket: str
    items: list[Sum]


class Factor(NamedTuple):
    """A word, a group or a number, with what follows it and what joins it to the factor before."""

    atom: Word | Group | fmpq
    place: Place
    marks: list[str | Factor]
    """Primes, T for a transpose, and exponents."""
    join: str = ""
    """* or /, or nothing for factors side by side."""
    negated: bool = False


class Term(NamedTuple):
    """A product with its sign."""

    negated: bool
    factors: list[Factor]


Sum = list[Term]


class Statement(NamedTuple):
    """Sums with a relation sign between each two, and all their words in reading order."""

    sides: list[Sum]
    signs: list[str]
    words: list[tuple[Word, Place]]
    place: Place


@limits.cached_if_short
def parse(source: Source, context: Context) -> Statement:
    """The statement that a text in the plain notation makes. It is shared with other callers: do not change it."""
    return _Parser(source, context).statement()


def only_factor(factor: Factor) -> Factor | None:
    """What stands alone in a bracket, such as the t of (t)."""
    match factor.atom:
        case Group("(" | "[" | "{", [[Term(False, [inner])]]):
            return inner
    return None


def only_atom(factor: Factor) -> Word | Group | fmpq | None:
    """What stands alone in a bracket, if it has no prime or exponent after it."""
    inner = only_factor(factor)
    return inner.atom if inner and not inner.marks else None


def bracket_of(factor: Factor) -> str:
    """The opening bracket of a group, or nothing."""
    return factor.atom.bracket if isinstance(factor.atom, Group) else ""


def without_braces(factor: Factor) -> Factor:
    """The group in {(...)}, whose braces LaTeX does not show. Any other factor is left as it is."""
    inner = only_factor(factor) if bracket_of(factor) == "{" else None
    return inner if inner and bracket_of(inner) and not inner.marks else factor


class _Parser:
    def __init__(self, source: Source, context: Context) -> None:
        self.place = source.place()
        self.tokens = tokenize(source, context)
        self.position = 0

    def take(self, kind: Kind) -> Token | None:
        """The next token, if it is of this kind."""
        token = self.tokens[self.position]
        if token.kind != kind:
            return None
        self.position += 1
        return token

    def refuse(self) -> NoReturn:
        kind, _, place = self.tokens[self.position]
        if kind == "end":
            raise ProblemError("the formula ends too early", place, "Add a name or a number.")
        if kind == "comma":
            refuse_decimal_comma(self.place)
            raise ProblemError(f"unexpected '{typed(place)}'", place, "Write one formula here.")
        raise ProblemError(
            f"unexpected '{typed(place)}'", place, "Check for a missing name, number or bracket before it."
        )

    def statement(self) -> Statement:
        sides, signs = [self.sum()], []
        while relation := self.take("relation"):
            signs.append(relation.value)
            sides.append(self.sum())
        if not self.take("end"):
            self.refuse()
        words = [(value, place) for _, value, place in self.tokens if isinstance(value, Word)]
        return Statement(sides, signs, words, self.place)

    def sum(self) -> Sum:
        terms = [Term(self.negated(), self.term())]
        while self.tokens[self.position].kind == "sign":
            terms.append(Term(self.negated(), self.term()))
        return terms

    def negated(self) -> bool:
        """Whether a run of signs, which may be empty, has an odd number of minuses."""
        minuses = 0
        while sign := self.take("sign"):
            minuses += sign.value == "-"
        return minuses % 2 == 1

    def term(self) -> list[Factor]:
        factors = [self.factor()]
        while self.tokens[self.position].kind in ("join", "atom", "open"):
            join = self.take("join")
            sign = self.take("sign")
            factors.append(self.factor(join.value if join else "", sign is not None and sign.value == "-"))
        return factors

    def factor(self, join: str = "", negated: bool = False) -> Factor:
        atom, place = self.primary()
        marks: list[str | Factor] = []
        while token := self.take("mark") or self.take("power"):
            marks.append(token.value if token.kind == "mark" else self.exponent(token))
        return Factor(atom, place, marks, join, negated)

    def exponent(self, power: Token) -> Factor:
        first = self.tokens[self.position]
        negated = self.negated()
        atom, place = self.primary()
        # a^-b is a power, but in a^- b and in TeX's a^-\mu the sign alone is raised.
        apart = place.start > first.place.end or place.text.startswith("\\", first.place.end)
        if first.kind == "sign" and apart and not isinstance(atom, fmpq):
            raise ProblemError(
                "ambiguous: this raised sign may start an exponent, or be part of a name",
                between(power.place, first.place),
                "Put an exponent in brackets, as in a^(-b). Give any other quantity a name of its own.",
            )
        return Factor(atom, place, [], negated=negated)

    def primary(self) -> tuple[Word | Group | fmpq, Place]:
        if atom := self.take("atom"):
            return atom.value, atom.place
        opening = self.take("open") or self.refuse()
        items = [self.sum()]
        while self.take("comma"):
            items.append(self.sum())
        closing = self.take("close") or self.refuse()
        return Group(opening.value, items), Place(opening.place.text, opening.place.start, closing.place.end)
