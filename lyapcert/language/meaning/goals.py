"""The tree of a measure or a Lyapunov function, less its title, its expectations and a closing full stop."""

from __future__ import annotations

import re
from itertools import pairwise

from lyapcert.errors import ProblemError
from lyapcert.language.grammar.parser import Statement, Term, bracket_of, parse
from lyapcert.language.grammar.words import Word
from lyapcert.language.meaning.expressions import expression
from lyapcert.language.meaning.roles import Roles
from lyapcert.language.spelling.source import Source, between
from lyapcert.language.spelling.vocabulary import NAME
from lyapcert.model.syntax import Node

_TITLE = rf"({NAME}) *(?:\((?: *[A-Za-z][\w']* *,?)*+\)|\[[a-z]\])? *="
"""V =, V(t, x) = or V[k] ="""


def read_goal(source: Source, roles: Roles) -> Node:
    """The tree of a measure, a Lyapunov function or `relative_to`."""
    return expression(_statement(source, roles), roles)


def _statement(source: Source, roles: Roles) -> Statement:
    taken = {*roles.context.parameters, *roles.states, *roles.subjects, roles.context.letter}
    title = re.match(_TITLE, source.text) if "=" in source.text else None
    if title and title[1] not in taken:
        source = source.cut(title.end())
    statement = parse(source.cut(0, -1) if source.text[-1:] in (".", ",") else source, roles.context)
    means = [Word(name) for name in ("E", "Ebb") if name not in taken]
    if not any(word in means for word, _ in statement.words):
        return statement
    return statement._replace(sides=[[_without_mean(term, means) for term in side] for side in statement.sides])


def _without_mean(term: Term, means: list[Word]) -> Term:
    """With noise every bound is on the expectation, which is linear. So one around a whole term says nothing."""
    factors = list(term.factors)
    for index, (mean, operand) in enumerate(pairwise(factors)):
        if isinstance(mean.atom, Word) and mean.atom in means and not (mean.marks or mean.negated or operand.join):
            outside = [*factors[:index], operand] if bracket_of(operand) == "[" else factors[:index]
            if any("T" in factor.marks for factor in outside):
                raise ProblemError(
                    "an expectation of one vector in an inner product is not supported",
                    between(mean.place, operand.place),
                    "With noise, every bound is on the expectation of the whole measure.",
                )
            factors[index : index + 2] = [operand._replace(join=mean.join or "*")]
            break
    return Term(term.negated, factors)
