"""The second stage for a polynomial rate that one V only approaches.

With the rate in the weight, it asks for two functions and a constant c > 0 (see checker/rules/second_stage.py):

    V >= 0,                  A(V) <= 0,
    W >= weight * measure,   A(W) <= (c/s) (V - W).

V is then bounded without bounding the measure, and W is an average of it. In Nesterov's flow V bounds
x - x* + t x'/2, and W bounds x - x* and so t x'. The LMI is like the usual one, with c in the place of the rate.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lyapcert.checker.obligations import remainders
from lyapcert.checker.proof import Claim
from lyapcert.checker.rules.second_stage import SecondStageClaim
from lyapcert.exact.linear import ZERO, Combination
from lyapcert.exact.scalars import Scalar
from lyapcert.model.system import System
from lyapcert.sdp.lmi import Row
from lyapcert.search.lmi import DECREASE, LOWER_BOUND, SIGNS, Argument, ProofLmi, Unknown, proof_of

_BLOCKS_OF_W = {LOWER_BOUND: SIGNS + 1, DECREASE: SIGNS + 2}
"""For each block of V's inequalities, that of W's."""


@dataclass(frozen=True)
class OfW(Unknown):
    """An unknown of W's two inequalities: the weight, a piece of W, or a multiplier."""


def in_two_stages(system: System, found: Sequence[Unknown]) -> list[Unknown]:
    """The unknowns of a proof without noise, once for V and once for W, in the same order of their kinds."""
    weight, *others = found
    of_w = [OfW(unknown.field, unknown.piece, unknown.signed) for unknown in others]
    if system.given_second is not None:
        of_w = [replace(one, piece=system.given_second) if one.field == "lyapunov" else one for one in of_w]
    both = sorted([*of_w, *others], key=lambda unknown: unknown.field != "lyapunov")
    return [OfW(weight.field, weight.piece, weight.signed), *both]


def has_two_stages(found: Sequence[Unknown]) -> bool:
    """Whether these unknowns come from `in_two_stages`."""
    return isinstance(found[0], OfW)


def block_of(unknown: Unknown, block: int) -> int:
    """The lower bound or the decrease of the function to which the unknown belongs."""
    return _BLOCKS_OF_W[block] if isinstance(unknown, OfW) else block


def add_to_stages(builder: ProofLmi, key: int, unknown: Unknown, rate_key: int) -> None:
    """Enter an unknown, as `ProofLmi.add_unknown` does for one stage. `rate_key` stands for its product with c/s."""
    proof = unknown.proof()
    for block, form in zip((LOWER_BOUND, DECREASE), remainders(builder.system, proof), strict=True):
        builder.add_form(block_of(unknown, block), key, form)
    builder.add_form(_BLOCKS_OF_W[DECREASE], rate_key, -proof.lyapunov if isinstance(unknown, OfW) else proof.lyapunov)


def for_w(direction: Combination) -> Combination:
    """A direction in the rows of one of V's blocks, in those of W's."""
    return Combination({Row(_BLOCKS_OF_W[row.block], row.number): x for row, x in direction.items()})


def two_stage_argument(found: Sequence[Unknown], values: Mapping[int, Scalar], speed: Scalar, claim: Claim) -> Argument:
    """The proof in which the unknowns have these values, and W follows V at this speed c/s."""
    v = proof_of(found, {index: x for index, x in values.items() if not isinstance(found[index], OfW)}, ZERO)
    w = proof_of(found, {index: x for index, x in values.items() if isinstance(found[index], OfW)}, speed)
    return replace(v, weight=w.weight, lower_bound=w.lower_bound), SecondStageClaim(
        **vars(claim),
        second=w.lyapunov,
        second_contraction=speed,
        second_decrease=w.decrease,
        nonnegative=v.lower_bound,
    )
