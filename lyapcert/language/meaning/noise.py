"""The noise of an SDE: which names are Brownian motions, and which uses of a noise matrix are the same matrix."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from lyapcert.errors import Place, ProblemError
from lyapcert.language.meaning.trees import is_coefficient, used_names
from lyapcert.language.spelling.source import typed
from lyapcert.language.spelling.vocabulary import is_letter
from lyapcert.model.syntax import Diffusion, Node, Relation, Symbol, Variable, rewritten, walk

_DT = Symbol("dt", "dt")
_OTHER_TIMES = ("s", "tau", "T", "k", "H")
"""Subscripts that papers use for another time, or for the Hurst index of a fractional Brownian motion."""


def is_brownian(name: str) -> bool:
    """Whether it is one of the names that Brownian motions have: B or W, with a number or a subscript."""
    return bool(re.fullmatch(r"[BW](?:[0-9]+|t|_\w+)?", name))


def check_brownian_names(equations: Iterable[Relation], states: Collection[str], parameters: Collection[str]) -> None:
    """Different names are independent standard Brownian motions, so a subscript must be a mere label."""
    spelt: dict[str, Diffusion] = {}
    for motion in (node for node in walk(*equations) if isinstance(node, Diffusion)):
        name, place = motion.brownian, motion.place
        if any(_may_change_time(label, states, parameters) for label in name.split("_")[1:]):
            raise ProblemError(
                f"the subscript of '{typed(place)}' may be a scaled or changed time, and not a label",
                place,
                "Write sqrt(c)*dB for a Brownian motion at time c*t, and dB_1 and dB_2 for two independent ones.",
            )
        if (other := spelt.setdefault(name.replace("_", "").removesuffix("t"), motion)).brownian != name:
            raise ProblemError(
                f"ambiguous: '{typed(other.place)}' and '{typed(place)}' may be one Brownian motion or two",
                place,
                "Type one Brownian motion alike throughout, and two as dB_1 and dB_2.",
            )


def _may_change_time(label: str, states: Collection[str], parameters: Collection[str]) -> bool:
    if label in states:
        return False
    if label in parameters or label in _OTHER_TIMES or re.match(r"[0-9]+[A-Za-z]", label):
        return True
    multiple = re.fullmatch(r"(.+)t|t(.+)", label)
    factor = (multiple[1] or multiple[2]) if multiple else ""
    return bool(factor) and factor not in states and (factor.isdigit() or factor in parameters or is_letter(factor))


def check_matrix_arguments(name: str, arguments: tuple[Node, ...], place: Place) -> tuple[Node, ...]:
    """The arguments of S(...), if they cannot be a factor. S(t) has none, like S_t and S."""
    if arguments == (Symbol("clock", "t"),):
        return ()
    if len(arguments) == 1 and is_coefficient(arguments[0]) and _DT not in walk(*arguments):
        raise ProblemError(
            f"ambiguous: '{typed(place)}' may be a factor, or the time of '{name}'",
            place,
            f"Write * before a factor. The arguments of a noise matrix are t and points, as in {name}(t, x).",
        )
    for node in walk(*arguments):
        if node == _DT or isinstance(node, Diffusion) or (isinstance(node, Variable) and node.role == "differential"):
            remedy = f"Write it as in h*{name}(t, x)*dB, with one dB to a term."
            raise ProblemError(f"a differential cannot stand in the bracket after '{name}'", node.place, remedy)
    return arguments


def without_needless_arguments(equations: tuple[Relation, ...]) -> tuple[Relation, ...]:
    """The equations with plain S*dB for each matrix S whose uses all have the same arguments.

    A theorem holds for every adapted S within its bound, so arguments matter only to tell S(x) from S(y). They also
    stay where they hold the only mention of a name, so that the problem as it is written still uses that name.
    """
    uses: dict[str | None, set[tuple[Node, ...]]] = {}
    for node in walk(*equations):
        if isinstance(node, Diffusion):
            uses.setdefault(node.matrix, set()).add(node.arguments)
    arguments = {matrix: [argument for each in lists for argument in each] for matrix, lists in uses.items()}
    if not any(arguments.values()):
        return equations
    _refuse_white_noise([argument for each in arguments.values() for argument in each], equations)
    named = used_names(*_without_arguments(equations, uses))
    needless = [matrix for matrix, lists in uses.items() if len(lists) == 1 and used_names(*arguments[matrix]) <= named]
    return _without_arguments(equations, needless)


def _without_arguments(equations: tuple[Relation, ...], matrices: Collection[str | None]) -> tuple[Relation, ...]:
    def plain(node: Node) -> Node | None:
        return replace(node, arguments=()) if isinstance(node, Diffusion) and node.matrix in matrices else None

    return tuple(
        replace(each, left=rewritten(each.left, plain), right=rewritten(each.right, plain)) for each in equations
    )


def _refuse_white_noise(arguments: list[Node], equations: tuple[Relation, ...]) -> None:
    """The derivative that an SDE defines is white noise, of which no adapted matrix is a function."""
    orders: dict[str, int] = {}
    for node in walk(*equations):
        if isinstance(node, Variable):
            orders[node.name] = max(node.order, orders.get(node.name, 0))
    for node in walk(*arguments):
        if isinstance(node, Variable) and node.order and node.order >= orders.get(node.name, 0):
            remedy = "A noise matrix may depend on t, the states, and the derivatives below the highest."
            raise ProblemError(f"a noise matrix cannot depend on '{typed(node.place)}'", node.place, remedy)
