"""The only place where a theorem is made. It starts from the problem's text and uses exact arithmetic alone."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import InitVar, dataclass
from typing import Any

from flint import fmpq

from lyapcert.certificate import load, problem_of, read_argument
from lyapcert.checker.comparison import check_comparison, check_shape, require
from lyapcert.checker.obligations import blocks, dense, gram_entries, remainders
from lyapcert.checker.powers import check_power_rule, check_tangent
from lyapcert.checker.proof import Claim, Proof
from lyapcert.errors import CertificateError, ProblemError
from lyapcert.exact.budget import metered, spend
from lyapcert.exact.positivity import positive, regular, semidefinite
from lyapcert.exact.scalars import Scalar, Unsupported, to_float
from lyapcert.model.forms import ATOM, UNIT, Form
from lyapcert.model.system import System, system_of

_SEAL = object()


class Unproved(CertificateError):
    """An inequality that could not be proved from the start on, with a time at which it is false if one is known."""

    def __init__(self, obligation: str, time: fmpq | None = None) -> None:
        super().__init__(obligation)
        self.time = time


@dataclass(frozen=True)
class Theorem:
    """For every function of the class and every solution, E weight * measure obeys the bound of the claim."""

    system: System
    proof: Proof
    claim: Claim
    floor: Scalar | None
    """What the bound on the measure tends to; None if the claim has no decay."""
    certificate: Mapping[str, Any]
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only lyapcert.check makes a Theorem")


@contextmanager
def refusing() -> Iterator[None]:
    """Whatever a stranger's text makes go wrong is a fault of the certificate."""
    try:
        yield
    except (ProblemError, Unsupported) as error:
        raise CertificateError(f"the certificate cannot be read: {error}") from None


def check(certificate: Mapping[str, Any] | str | os.PathLike[str]) -> Theorem:
    """The theorem that a certificate, or the file at a path, proves. Raises CertificateError if it proves none."""
    certificate = load(certificate)
    with refusing():
        problem = problem_of(certificate)
        require(not problem.region, "a certificate for a range of parameters needs a proof for each of its pieces")
        system = system_of(problem)
        with metered():
            return theorem(system, *read_argument(system, certificate), certificate)


def theorem(system: System, proof: Proof, claim: Claim, certificate: Mapping[str, Any]) -> Theorem:
    """The theorem, once every obligation is met."""
    return Theorem(system, proof, claim, verify(system, proof, claim), certificate, _SEAL)


def verify(system: System, proof: Proof, claim: Claim) -> Scalar | None:
    """Every obligation, in turn. Returns the floor."""
    check_shape(system, claim)
    check_regularity(system, proof, claim)
    floor = (check_comparison if claim.power == 1 else check_power_rule)(system, proof, claim)
    check_tangent(system, proof, claim)
    parts = remainders(system, proof)
    if claim.root == 1:
        _inequality(system, "lower bound", _signed(system, proof.lower_bound), parts.lower_bound, claim.start)
    multipliers = [*_signed(system, proof.decrease), *proof.powers.items()]
    _inequality(system, "decrease", multipliers, parts.decrease, claim.start)
    return floor


def _signed(system: System, multipliers: Mapping[str, Scalar]) -> list[tuple[str, Scalar]]:
    return [(name, multiplier) for name, multiplier in multipliers.items() if not system.facts[name].equality]


def check_regularity(system: System, proof: Proof, claim: Claim) -> None:
    """A flow's inequalities hold after the start and V is continuous up to it. An iteration's hold at the start too."""
    dynamics, start, discrete = system.dynamics, claim.start, system.problem.clock == "k"
    points = [sample.point for oracle in dynamics.oracles.values() for sample in oracle.samples]
    at_start = [*proof.lyapunov.values(), proof.weight, claim.offset, *(x for point in points for x in point.values())]
    require(
        all(regular(x, start, closed=True) for x in at_start),
        "V, its weight or its offset is not finite from the start on",
    )
    require(
        all(regular(x, start, discrete) for x in dynamics.reciprocals), "the equations are singular after the start"
    )
    require(dynamics.can_start_at(start), "the equations are too singular at the start for a solution to begin there")
    after = [*system.varying, proof.contraction, proof.noise, *proof.lower_bound.values(), *proof.decrease.values()]
    after += [*proof.powers.values(), proof.slope, proof.intercept]
    require(
        all(regular(x, start, discrete) for x in after), "a coefficient or multiplier is not finite after the start"
    )
    require(
        all(positive(step, start, closed=True) for step in dynamics.steps),
        "a proximal step is not positive from the start on",
    )
    require(positive(proof.weight, start, closed=False), "lower bound: the weight of the measure must be positive")


def _inequality(system: System, obligation: str, signed: list[tuple[str, Scalar]], form: Form, start: fmpq) -> None:
    """The multipliers are nonnegative, and the remainder is a sum of squares."""
    for name, multiplier in signed:
        _semidefinite(system, [[multiplier]], start, f"{obligation}: the multiplier of '{name}' is negative")
    for term in form:
        require(term[0] != ATOM or term == UNIT, f"{obligation}: the terms in {system.name(term)} do not cancel")
    entries = gram_entries(form)
    for rows in blocks(entries):
        _semidefinite(system, dense(entries, rows), start, f"{obligation}: the remainder is not a sum of squares")


def _semidefinite(system: System, matrix: list[list[Scalar]], start: fmpq, failure: str) -> None:
    verdict = semidefinite(matrix, start)
    if not verdict.proved:
        spend(0)  # the prover takes the end of its budget for one more unproved claim
        later = verdict.witness is not None and verdict.witness != start
        where = f" at {system.problem.clock} = {to_float(verdict.witness):.6g}" if later else ""
        raise Unproved(
            failure + (where if verdict.witness is not None else ", as far as can be proved"), verdict.witness
        )
