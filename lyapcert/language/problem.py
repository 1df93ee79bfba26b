"""From the arguments that a user gives to a Problem."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from lyapcert.errors import Place, ProblemError
from lyapcert.language import assumptions, dynamics, limits, parameters
from lyapcert.language.alphabet import NAME
from lyapcert.language.calls import inclusion
from lyapcert.language.custom import read_classes
from lyapcert.language.expressions import expression, relations
from lyapcert.language.glued import Splitter
from lyapcert.language.grammar import Statement, Term, parse
from lyapcert.language.idioms import spell
from lyapcert.language.roles import Roles, is_short, suggestion
from lyapcert.language.signatures import signatures
from lyapcert.language.source import Source, typed
from lyapcert.language.tokens import Context, Word
from lyapcert.language.values import one_text, plain_number, texts
from lyapcert.model.syntax import Assumption, Diffusion, Node, Problem, Relation, walk


@dataclass(frozen=True)
class _Parts:
    """A problem in ASCII, before its names have roles."""

    clock: str
    letter: str
    equations: tuple[Source, ...]
    clauses: list[assumptions.Clause]
    subjects: dict[str, str]
    values: dict[str, Node | Source]
    region: list[Source]
    ranged: dict[str, Place]
    measure: Source | None
    lyapunov: Source | None

    def rewritten(self, rewrite: Callable[[Source], Source]) -> _Parts:
        return replace(
            self,
            equations=tuple(map(rewrite, self.equations)),
            clauses=[clause._replace(arguments=tuple(map(rewrite, clause.arguments))) for clause in self.clauses],
            values={
                name: rewrite(value) if isinstance(value, Source) else value for name, value in self.values.items()
            },
            measure=self.measure and rewrite(self.measure),
            lyapunov=self.lyapunov and rewrite(self.lyapunov),
        )


def read_problem(
    dynamics: str,
    assume: str | Sequence[str] | None = None,
    params: Mapping[Any, object] | None = None,
    measure: str | None = None,
    lyapunov: str | None = None,
    for_all: str | Sequence[str] | None = None,
    classes: Mapping[str, Mapping[str, object]] | None = None,
    memory: int | None = None,
    psd: bool = False,
) -> Problem:
    """Read a problem as people write it. Anything else, or anything with two readings, raises ProblemError."""
    if memory is not None and (isinstance(memory, bool) or not isinstance(memory, numbers.Integral) or memory < 0):
        raise ProblemError("memory must be a whole number, 0 or more", None, "Give the number of past iterates in V.")
    limits.MEMORY.enforce(memory or 0)
    if not isinstance(psd, bool):
        raise ProblemError(f"psd must be true or false, not {type(psd).__name__}", None, "Leave out any quotes.")
    customs = read_classes(classes)
    parts, asides = _parts(
        one_text(dynamics, "dynamics"),
        texts(assume, "assume"),
        parameters.value_texts(params),
        one_text("" if measure is None else measure, "measure"),
        one_text("" if lyapunov is None else lyapunov, "lyapunov"),
        texts(for_all, "for_all"),
        signatures(customs),
    )
    return replace(_first_reading(parts), classes=customs, memory=int(memory or 0), psd=psd, unused=asides)


def _first_reading(parts: _Parts) -> Problem:
    """Only a text with no valid reading as it stands may have its words cut into products, as bx' into b*x'."""
    try:
        return _problem(parts, glued=False)
    except ProblemError:
        splitter = Splitter(parts.equations, {*parts.values, *parts.ranged, *parts.subjects}, parts.letter)
        parts = parts.rewritten(splitter)
        if not splitter.changed:
            raise
    return _problem(parts, glued=True)


def _parts(
    text: str,
    assume: list[str],
    values: dict[str, str],
    measure: str,
    lyapunov: str,
    for_all: list[str],
    signatures: assumptions.Signatures,
) -> tuple[_Parts, tuple[str, ...]]:
    limits.TEXT.enforce(sum(map(len, (text, *assume, *values.values(), measure, lyapunov, *for_all))))
    equations, asides = dynamics.statements(text)
    clauses = [clause for assumption in assume for clause in assumptions.clauses(assumption, signatures)]
    limits.STATEMENTS.enforce(len(clauses))
    region, ranged = parameters.range_sources(for_all)
    clock, letter = dynamics.find_clock(equations, {*values, *ranged}, {clause.subject for clause in clauses})
    if letter not in "tk":
        clauses = [clause._replace(subject=clause.subject.removesuffix(f"_{letter}")) for clause in clauses]
        for name in [name for name in values if name.endswith(f"_{letter}")]:
            if name[:-2] in values:
                raise parameters.two_values(name[:-2], None)
            values[name[:-2]] = values.pop(name)
    subjects, declared = assumptions.subjects(clauses, signatures), {*values, *ranged}
    for name in sorted((declared | subjects.keys()) & {clock, letter}):
        cause = f"'{name}' is the {'time' if clock == 't' else 'iteration count'}, so it cannot name anything else"
        raise ProblemError(cause, ranged.get(name), "Choose another name.")
    for name in sorted(declared & subjects.keys()):
        raise ProblemError(
            f"'{name}' has both an assumption and a value or range", ranged.get(name), "Keep one of them."
        )
    dynamics.check_asides(asides, letter, declared)
    if clock == "t" and "d" not in declared:
        equations = tuple(map(dynamics.join_differentials, equations))
    spelt = {name: plain_number(value) or spell(value) for name, value in values.items()}
    goals = (spell(goal) if goal.strip() else None for goal in (measure, lyapunov))
    parts = _Parts(clock, letter, equations, clauses, subjects, spelt, region, ranged, *goals)
    return parts, tuple(typed(aside.place()) for aside in asides)


def _problem(parts: _Parts, glued: bool) -> Problem:
    context = Context(parts.clock, parts.letter, frozenset((*parts.values, *parts.ranged)))
    sets = frozenset(clause.subject for clause in parts.clauses if clause.name == "indicator")
    roles = Roles(context, parts.subjects, sets)
    statements = [parse(source, context) for source in parts.equations]
    differentials = dynamics.find_differentials(statements, roles) if parts.clock == "t" else {}
    states, scalars = dynamics.find_states(statements, replace(roles, differentials=differentials))
    if scalars:
        sources = {name: parts.equations[index] for name, index in scalars.items()}
        given = parts.values | {name: source.cut(source.text.index("=") + 1) for name, source in sources.items()}
        limits.STATEMENTS.enforce(len(given))
        others = tuple(source for source in parts.equations if source not in sources.values())
        return _problem(replace(parts, equations=others, values=given), glued)

    values, needs = parameters.read_values(parts.values, roles)
    region = parameters.read_region(parts.region, roles)
    roles.states, roles.differentials = frozenset(states), differentials
    equations = tuple(_equation(statement, roles) for statement in statements)
    dynamics.check_system(equations, statements, states, exactly=glued)
    roles.differentials = {}
    properties = _properties(parts.clauses, statements, roles)
    roles.context = context._replace(angles=True)
    goals = [source and _goal(source, roles) for source in (parts.measure, parts.lyapunov)]
    measure, lyapunov = (goal and expression(goal, roles) for goal in goals)

    nodes = (*equations, *properties, *filter(None, (measure, lyapunov)))
    kept = parameters.named_in(*nodes)
    if differentials and any(isinstance(node, Diffusion) and not node.matrix for node in walk(*equations)):
        kept.add("dim")
    # A parameter that only appears shifted, as a[k+1], is used but has been replaced by its value.
    shifted = (parameters.mentioned(statement, roles.varying) for statement in (*statements, *filter(None, goals)))
    _check_use(parts, parameters.closure(kept.union(*shifted), needs), needs)
    if roles.copied:
        kept = parameters.closure({*kept, *parts.ranged}, {name: parameters.named_in(values[name]) for name in values})
        values = {name: value for name, value in values.items() if name in kept}
    clock: Any = parts.clock
    return Problem(clock, equations, properties, tuple(sorted(values.items())), measure, lyapunov, region)


def _equation(statement: Statement, roles: Roles) -> Relation:
    for word, place in statement.words:
        if word.name == "in":
            raise inclusion(place)
    if statement.signs and statement.signs != ["="]:
        if "<-" in typed(statement.place):
            remedy = "Write x[k+1] = x[k] - ..., with indices and no arrow."
        else:
            remedy = "Separate equations with ';'. Give ranges of parameters with --for-all."
        raise ProblemError("expected an equation with one '='", statement.place, remedy)
    (equation,) = relations(statement, roles, ("=",), "x' + grad f(x) = 0")
    if roles.differentials:
        dynamics.check_differentials(equation)
    if not any(word.name in roles.states or word.name in roles.differentials for word, _ in statement.words):
        if (name := dynamics.defined_name(statement)) in roles.context.parameters:
            raise parameters.two_values(name, statement.place)
        raise ProblemError("this equation holds no state", statement.place, "Give values with --set, as in b=2.")
    return equation


def _properties(clauses: list[assumptions.Clause], statements: list[Statement], roles: Roles) -> tuple[Assumption, ...]:
    used = {word.name for statement in statements for word, _ in statement.words}
    found = []
    for subject, name, sources, place in clauses:
        if subject not in used:
            cause = f"'{subject}' has an assumption, but the dynamics does not use it"
            raise ProblemError(cause, place, f"{suggestion(subject, used)}Remove the assumption, or correct the name.")
        arguments = tuple(parameters.scalar(source, roles) for source in sources)
        found.append(Assumption(subject, name, arguments, place=place))
    return tuple(found)


def _goal(source: Source, roles: Roles) -> Statement:
    """A measure or a Lyapunov function, less a leading "V =", expectations and a closing full stop."""
    taken = {*roles.context.parameters, *roles.states, *roles.subjects}
    title = re.match(rf"({NAME}) *(?:\([\w,' ]*\)|\[[a-z]\])? *=", source.text)
    if title and title[1] not in taken:
        source = source.cut(title.end())
    statement = parse(source.cut(0, -1) if source.text[-1:] in (".", ",") else source, roles.context)
    means = [Word(name) for name in ("E", "Ebb") if name not in taken]
    if not any(word in means for word, _ in statement.words):
        return statement
    return statement._replace(sides=[[_without(means, term) for term in side] for side in statement.sides])


def _without(means: list[Word], term: Term) -> Term:
    """With noise, every bound is on the expectation already."""
    factors = list(term.factors)
    for index, (mean, operand) in enumerate(pairwise(factors)):
        if isinstance(mean.atom, Word) and mean.atom in means and not (mean.marks or mean.negated or operand.join):
            factors[index : index + 2] = [operand._replace(join=mean.join or "*")]
            break
    return Term(term.negated, factors)


def _check_use(parts: _Parts, used: set[str], needs: dict[str, set[str]]) -> None:
    for name, place in parts.ranged.items():
        # A bound such as the L of 0 < mu < L may stand in the range alone. A longer word is a product or a slip.
        if name not in used and (not is_short(name) or used.isdisjoint(parts.ranged)):
            remedy = f"{suggestion(name, used)}Remove it, or write a product with *."
            raise ProblemError(f"'{name}' has a range, but nothing uses it", place, remedy)
    used = parameters.closure({*used, *parts.ranged}, needs) if parts.ranged else used
    for name in parts.values:
        if name not in used:
            remedy = f"{suggestion(name, used)}Remove the value, or correct the name."
            raise ProblemError(f"'{name}' has a value, but nothing uses it", None, remedy)
