"""The linear rule: from V >= weight * measure and A(V) <= noise - r V to a bound, by comparison.

Write L u = A(u) + r u, and let D be the decay, so that L D >= 0. With an offset B and a constant C >= 0 such that
L B + C D/s >= noise, the function B + D (K + C log(s/s(start))) stays above E V if it starts above it.
docs/proofs.md has the proof. Nothing is integrated.
"""

from lyapcert.checker.obligations import blocks, dense, gram_entries
from lyapcert.checker.proof import Claim, Proof, require
from lyapcert.checker.rules.base import Bound, ClaimType, Rule, at_most_at, initial, positive_part, product
from lyapcert.exact.elementary import power, time
from lyapcert.exact.linear import ONE, ZERO
from lyapcert.exact.positivity import nonnegative, positive, semidefinite
from lyapcert.exact.scalars import Scalar, leading, sign
from lyapcert.model.forms import ATOM, UNIT
from lyapcert.model.sentences import NOUGHT, Own, Sentence, Value, sentence, weighted_sum
from lyapcert.model.syntax import Applied, Node, Operation, Relation
from lyapcert.model.system import System


def exponent_of(proof: Proof, claim: Claim) -> Scalar:
    """The q in D = s^-q: the part of a polynomial rate that the growth of the weight does not give."""
    if claim.decay != "polynomial":
        return ZERO
    missing = claim.rate - leading(proof.weight)[0]
    return missing if sign(missing) > 0 else ZERO


def log_source(system: System, claim: Claim, exponent: Scalar) -> Scalar:
    """D/s, the noise that a logarithm of coefficient 1 absorbs. An iteration takes it one step later."""
    return power(system.clock.next(time() + claim.shift), -exponent - 1)


def absorbed(system: System, proof: Proof, claim: Claim, offset: Scalar, contraction: Scalar) -> Scalar:
    """A(offset) + contraction * offset + C D/s: the noise that an offset and the claim's logarithm take up."""
    noise = system.change(offset) + contraction * offset
    if claim.logarithm:
        noise += claim.logarithm * log_source(system, claim, exponent_of(proof, claim))
    return noise


def decaying_part(system: System, proof: Proof, claim: Claim, size: Node) -> list[Node]:
    """The terms of size * D/D(start) + C D log(s/s(start))."""
    scale, factors = _decay(system, proof, claim)
    terms = [product([scale], [size, *factors])]
    if claim.logarithm:
        scale, logarithm = _logarithm(proof, claim)
        terms.append(product([claim.logarithm, scale], [logarithm]))
    return terms


class Comparison(Rule[ClaimType]):
    """Exponential, geometric, stretched and polynomial decays, down to a floor or with a logarithm."""

    absorbs_noise = True

    def check(self, system: System, proof: Proof, claim: ClaimType) -> Scalar | None:
        start, r, exponent = claim.start, proof.contraction, exponent_of(proof, claim)
        require(claim.decay != "finite_time", "finite time needs the power rule")
        if exponent or claim.logarithm or (claim.decay == "stretched" and system.clock.imposes_at_start):
            is_after_origin = positive(time() + claim.shift, start, closed=True)
            require(is_after_origin, "a decay beyond the growth of the weight needs start + shift > 0")
        excess = r - claim.least_contraction(exponent)
        require(nonnegative(excess, start), "the decrease of V is slower than the rate claims")
        if (greatest := system.clock.greatest_contraction) is not None:
            require(nonnegative(greatest - r, start), "the decrease of V in one step must be at most V")
        self.check_offsets(system, proof, claim)
        return None if claim.decay is None else self._floor(proof, claim)

    def check_offsets(self, system: System, proof: Proof, claim: ClaimType) -> None:
        """L B + C D/s >= noise"""
        spare = absorbed(system, proof, claim, claim.offset, proof.contraction) - proof.noise
        require(nonnegative(spare, claim.start), "the offset does not absorb the noise")

    def _floor(self, proof: Proof, claim: Claim) -> Scalar:
        """The limit of offset/weight, which must be reached at the claimed rate."""
        require(leading(proof.weight)[0] >= 0 or claim.decay == "polynomial", "a vanishing weight slows the rate")
        if not (tail := claim.offset / proof.weight):
            return ZERO
        order, coefficient = leading(tail)
        floor = ZERO if order else coefficient
        if tail := tail - floor:
            fast_enough = claim.decay == "polynomial" and sign(leading(tail)[0] + claim.rate) <= 0
            require(fast_enough, "the offset tends to its floor more slowly than the rate claims")
        return floor

    def bound(self, system: System, proof: Proof, claim: ClaimType, floor: Scalar | None, first: Node) -> Bound:
        """(D/D(start) max(0, V(start) - B(start)) + C D log(s/s(start)) + B)/weight.

        A positive B(start) is given away, for a simpler bound.
        """
        deficit = at_most_at(-claim.offset, claim.start)[0]
        if nonnegative(-deficit, claim.start):
            deficit = ZERO
        if deficit:
            first = Operation("sum", (first, Value(deficit, "up")))
        if not (_is_nonnegative(system, claim.start) and nonnegative(deficit, claim.start)):
            first = positive_part(first)
        (scale, factors), inverse = _decay(system, proof, claim), 1 / proof.weight
        terms = [product([scale, inverse], [*factors, first])]
        if claim.logarithm:
            scale, logarithm = _logarithm(proof, claim)
            terms.append(product([claim.logarithm, scale, inverse], [logarithm]))
        if excess := claim.offset - (floor or ZERO) * proof.weight:
            terms.append(product([excess, inverse]))
        if floor:
            terms.append(product([floor]))
        return Bound(Operation("sum", tuple(terms)) if len(terms) > 1 else terms[0])

    def reasoning(self, system: System, proof: Proof, claim: ClaimType) -> Sentence:
        lyapunov, first = Own("V"), initial("V", claim.start)
        mean = Applied("E", (lyapunov,)) if system.dynamics.stochastic else lyapunov
        scale, factors = _decay(system, proof, claim)
        ending = sentence("The lower bound on {} turns this into the bound on {}.", lyapunov, system.measure_node)
        tool = f"By {system.clock.comparison}, "
        if not (proof.noise or claim.offset or claim.logarithm):
            level = product([scale], [*factors, positive_part(first)])
            return sentence(tool + "{}. {}", Relation(mean, "<=", level), ending)
        upper, size = Own("U"), Own("K")
        terms = [product([claim.offset])] * bool(claim.offset) + decaying_part(system, proof, claim, size)
        change = Applied(system.clock.generator_name, (upper,))
        return sentence(
            "For every {}, the function {} satisfies {}. Take the least {} with {}. " + tool + "{}. {}",
            Relation(size, ">=", NOUGHT),
            Relation(upper, "=", Operation("sum", tuple(terms))),
            Relation(change, ">=", weighted_sum([(proof.noise, None), (-proof.contraction, upper)])),
            size,
            Relation(initial("U", claim.start), ">=", Applied("E", (first,)) if system.dynamics.stochastic else first),
            Relation(mean, "<=", upper),
            ending,
        )


def _decay(system: System, proof: Proof, claim: Claim) -> tuple[Scalar, list[Node]]:
    """D/D(start)"""
    if claim.decay is None:
        return ONE, []
    speed = claim.speed(exponent_of(proof, claim))
    return system.clock.decay(claim.decay).since(claim.start, speed, claim.shift, claim.stretch)


def _logarithm(proof: Proof, claim: Claim) -> tuple[Scalar, Node]:
    """D and log(s/s(start))"""
    s = time() + claim.shift
    return power(s, -exponent_of(proof, claim)), Operation("log", (Value(s / (claim.start + claim.shift)),))


def _is_nonnegative(system: System, start: Scalar) -> bool:
    """Whether the measure, and so V, is plainly nonnegative: squares, and values above their tangent at x*."""
    dynamics, entries = system.dynamics, gram_entries(system.measure)
    for term, factor in system.measure.items():
        if term[0] == ATOM and term != UNIT:
            if term[1] not in dynamics.atom_origins or not nonnegative(factor, start):
                return False
            oracle = dynamics.oracles[dynamics.atom_origins[term[1]][0].name]
            if len(dynamics.oracles) > 1 and not oracle.is_convex():
                return False
    return all(semidefinite(dense(entries, rows), start).proved for rows in blocks(entries))


class LinearRule(Comparison[Claim]):
    """The comparison, for one function V."""

    claim_type = Claim


RULE = LinearRule()
