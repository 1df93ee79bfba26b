"""A proof to follow by hand: named inequalities, their weights, and the squares that are left."""

import re
from collections.abc import Mapping

from lyapcert.checker import Theorem
from lyapcert.checker.comparison import exponent_of
from lyapcert.checker.obligations import remainders
from lyapcert.exact.elementary import power
from lyapcert.exact.linear import ONE
from lyapcert.exact.scalars import Scalar, text
from lyapcert.exact.time.functions import TIME
from lyapcert.model.forms import Form, constant
from lyapcert.model.printing import show
from lyapcert.report.document import Block, formula, words
from lyapcert.report.notation import Notation, Summand

_LINK = re.compile(r" (of|at|from|between|and|along the noise at|along|against|on) ")
_SEMIDEFINITE = "The principal minors of its matrix are nonnegative, so `Q` is a sum of squares, too long to print."


def proof(theorem: Theorem, notation: Notation) -> list[Block]:
    system, steps = theorem.system, theorem.proof
    multipliers = {**steps.decrease, **steps.powers}
    used = [name for name in (*system.facts, *system.powers) if steps.lower_bound.get(name) or multipliers.get(name)]
    labels = {name: f"G_{number}" for number, name in enumerate(used, 1)}
    lower, decrease = remainders(system, steps)
    measure, change = show(system.measure_node, system.problem.clock), _change(theorem)

    def identity(left: list[Summand], weights: Mapping[str, Scalar], remainder: Form) -> list[Block]:
        squares = notation.squares(remainder)
        right = [(weights[name], labels[name]) for name in used if weights.get(name)]
        right += [(ONE, "Q")] if squares is None else squares
        equation = f"{notation.sum(part for part in left if part[0])} = {notation.sum(right)}"
        if squares is not None:
            return [formula(equation, ".")]
        return [formula(equation, ","), formula(f"Q = {notation.form(remainder)}", "."), words(_SEMIDEFINITE)]

    blocks = _facts(theorem, notation, labels)
    if theorem.claim.root != 1:
        floor = f"({notation.sum([(steps.weight, measure)])})^({theorem.claim.root})"
        blocks.append(words(f"The assumptions give `V >= {floor}` directly."))
    elif lower or any(steps.lower_bound.values()):
        left = [(ONE, "V"), (-steps.weight, measure)]
        blocks += [words("Expanding both sides shows that"), *identity(left, steps.lower_bound, lower)]
    else:
        blocks.append(words(f"By definition, `V = {notation.sum([(steps.weight, measure)])}`."))
    return [
        *blocks,
        words(_how_it_changes(theorem)),
        formula(f"{change} = {notation.form(system.generator(steps.lyapunov))}", ","),
        words("and expanding both sides shows that"),
        *identity([(steps.noise, ""), (-ONE, change), (-steps.contraction, "V")], multipliers, decrease),
        *(_comparison if theorem.claim.power == 1 else _power_rule)(theorem, notation),
    ]


def _change(theorem: Theorem) -> str:
    if theorem.system.problem.clock == "k":
        return "Delta(V)"
    return "drift(V)" if theorem.system.dynamics.stochastic else "V'"


def _how_it_changes(theorem: Theorem) -> str:
    if theorem.system.problem.clock == "k":
        return "By the equations, the change of `V` in one step is"
    if theorem.system.dynamics.stochastic:
        return "By the equations and Ito's formula, the drift of `V` is"
    return "By the equations, the derivative of `V` along a solution is"


def _facts(theorem: Theorem, notation: Notation, labels: dict[str, str]) -> list[Block]:
    if not labels:
        return []
    system, steps = theorem.system, theorem.proof
    in_mean = system.dynamics.stochastic and system.problem.clock == "k"
    blocks = [words("The assumptions give these facts." + " Those on the noise hold in expectation." * in_mean)]
    for name, label in labels.items():
        if name in system.facts:
            fact = system.facts[name]
            claim = f"`{label} := {notation.form(fact.form)} {'=' if fact.equality else '>='} 0`"
        else:
            known = system.powers[name]
            upper, bound = notation.form(known.upper), f"({notation.form(known.base)})^({text(known.exponent)})"
            line = notation.form(known.upper - known.base * steps.slope + constant(steps.intercept))
            claim = f"`{label} := {upper} >= {bound}`"
            if steps.slope:
                claim = f"`{upper} >= {bound}`, and so, by Young's inequality, `{label} := {line} >= 0`"
        blocks.append(Block("item", f"{_title(name)}: {claim}."))
    return blocks


def _title(name: str) -> str:
    """A fact's name is words, then formulas that words such as 'at' and 'from' link."""
    first, *rest = _LINK.split(name.removesuffix(" again"))
    return " ".join([first[0].upper() + first[1:], *(f"`{part}`" if i % 2 else part for i, part in enumerate(rest))])


def _signs(theorem: Theorem) -> str:
    clock = theorem.system.problem.clock
    since = f"`{clock} {'>' if clock == 't' else '>='} {theorem.claim.start}`"
    mean = ", in expectation," if theorem.system.dynamics.stochastic else ""
    return f"For {since}, the weights of the inequalities and of the squares are nonnegative. So{mean}"


def _comparison(theorem: Theorem, notation: Notation) -> list[Block]:
    """V stays below any function that starts above it and obeys the reverse inequality."""
    steps, claim, clock = theorem.proof, theorem.claim, theorem.system.problem.clock
    slack = notation.sum(part for part in [(steps.noise, ""), (-steps.contraction, "V")] if part[0])
    tool = "Gronwall's lemma" if clock == "t" else "induction"
    decay, first = _decay(theorem, notation), f"V({claim.start})"
    opening = f"{_signs(theorem)} `{_change(theorem)} <= {slack}`."
    ending = f"The lower bound on `V` turns this into the bound on `{show(theorem.system.measure_node, clock)}`."
    if not (steps.noise or claim.offset or claim.logarithm):
        level = f"max(0, {first})" if decay == "1" else f"{decay}*max(0, {first})"
        return [words(f"{opening} By {tool}, `V <= {level}`. {ending}")]
    s = TIME + claim.shift
    parts = [(claim.offset, ""), (ONE, "K" if decay == "1" else f"K*{decay}")]
    if claim.logarithm:
        factor = claim.logarithm * power(s, -exponent_of(steps, claim))
        parts.append((factor, f"log({text(s / (claim.start + claim.shift), clock)})"))
    reverse = notation.sum(part for part in [(steps.noise, ""), (-steps.contraction, "U")] if part[0])
    change = "U'" if clock == "t" else "Delta(U)"
    return [
        words(f"{opening} For every `K >= 0`, the function"),
        formula(f"U = {notation.sum(part for part in parts if part[0])}"),
        words(
            f"satisfies `{change} >= {reverse}`. Take the least `K` with `U({claim.start}) >= {first}`. "
            f"By {tool}, `V` stays below `U`{' in expectation' * theorem.system.dynamics.stochastic}. {ending}"
        ),
    ]


def _decay(theorem: Theorem, notation: Notation) -> str:
    """D, scaled to be 1 at the start."""
    claim, clock = theorem.claim, theorem.system.problem.clock
    s, origin = TIME + claim.shift, claim.start + claim.shift
    if claim.decay == "geometric":
        return f"({notation.scalar(1 - claim.rate, up=True)})^({text(TIME - claim.start, clock)})"
    if claim.decay in ("exponential", "stretched"):
        elapsed = power(s, claim.stretch) - power(origin, claim.stretch)
        return f"exp({notation.sum([(-claim.rate, text(elapsed, clock))])})"
    exponent = exponent_of(theorem.proof, claim)
    return f"({text(s / origin, clock)})^({notation.sum([(-exponent, '')])})" if exponent else "1"


def _power_rule(theorem: Theorem, notation: Notation) -> list[Block]:
    claim, system = theorem.claim, theorem.system
    pace = notation.sum([(-system.change(claim.progress), f"V^({claim.power})")])
    jensen = " Jensen's inequality carries this over to the expectation of `V`." * system.dynamics.stochastic
    moves = f"{'grows' if claim.power > 1 else 'falls'} at least as fast as"
    return [
        words(
            f"{_signs(theorem)} `{_change(theorem)} <= {pace}`.{jensen} While `V` is positive, `V^({1 - claim.power})` "
            f"therefore {moves} `{notation.scalar(claim.progress * abs(claim.power - 1))}` grows. "
            "Solving for `V`, and using the lower bound on it, gives the bound."
        )
    ]
