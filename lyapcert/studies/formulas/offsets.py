"""The offset of a claim in formulas: a function B that absorbs the noise n, as A(B) + contraction * B = n."""

from __future__ import annotations

from dataclasses import replace

from lyapcert.checker.proof import Claim, Proof
from lyapcert.checker.rules.linear import log_source
from lyapcert.exact.elementary import power, time
from lyapcert.exact.scalars import Unsupported, is_constant, leading
from lyapcert.model.system import System

_MOST_TERMS = 12
"""In an iteration, a negative power of k has no finite sum of this form, so the terms would never end."""


def with_offset(system: System, proof: Proof, claim: Claim) -> Claim:
    """The claim with its offset and logarithm, for a contraction that is a constant or q/s, where s = t + shift.

    In the latter case the noise is absorbed term by term, the highest first. c s^e takes c s^(e + 1)/(e + 1 + q),
    or a logarithm if that divisor is zero.
    """
    if not proof.noise or (proof.contraction and is_constant(proof.contraction)):
        return replace(claim, offset=proof.noise and proof.noise / proof.contraction)
    s, rest = time() + claim.shift, proof.noise
    q = proof.contraction * s
    for _ in range(_MOST_TERMS):
        order, size = leading(rest)
        if order + 1 + q:
            term = power(s, order + 1) * size / (order + 1 + q)
            claim = replace(claim, offset=claim.offset + term)
            rest -= system.change(term) + proof.contraction * term
        else:
            claim = replace(claim, logarithm=size)
            rest -= size * log_source(system, claim, q)
        if not rest:
            return claim
    raise Unsupported("the noise has no sum in closed form")
