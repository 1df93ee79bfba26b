"""The only place where a ceiling is made: a proof that no V of a family gives a higher rate. See docs/tightness.md.

A scenario gives a value to each inner product and function value. The constant 1 is worth 0 in it, which is the
limit of a start so far away that noise does not count. Values may depend on time, and are judged at all large times.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import InitVar, dataclass, field
from itertools import combinations_with_replacement
from typing import Any

from flint import fmpq

from lyapcert.certificate import FORMAT, load, only_keys, problem_of, read_exact, table
from lyapcert.checker.comparison import DECAYS, require
from lyapcert.checker.kernel import refusing
from lyapcert.checker.obligations import blocks, dense
from lyapcert.checker.proof import Claim, Decay
from lyapcert.exact.budget import metered
from lyapcert.exact.ldl import negative_direction
from lyapcert.exact.linear import ONE
from lyapcert.exact.scalars import Scalar, is_constant, leading, shifted, sign, text
from lyapcert.exact.time.functions import TIME
from lyapcert.language import write_problem
from lyapcert.model.forms import ATOM, Fact, Form, Term
from lyapcert.model.system import System, system_of

KIND = "ceiling"
_SEAL = object()

Scenario = Mapping[Term, Scalar]


@dataclass(frozen=True)
class Scenarios:
    """To every V of the family, the motion of `slow` looks like its decay at the rate, plus `rest` and `classical`."""

    slow: Scenario
    rest: Scenario = field(default_factory=dict)
    classical: Scenario = field(default_factory=dict)
    """Bound by no fact. The classical family alone may use it, since its V is nonnegative on it."""


@dataclass(frozen=True)
class Ceiling:
    """No V of the family proves, from these facts, a faster decay than this. At rate 0 it proves no decay at all."""

    system: System
    decay: Decay
    rate: Scalar
    stretch: fmpq
    certificate: Mapping[str, Any]
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only lyapcert.check makes a Ceiling")

    @property
    def family(self) -> str:
        system = self.system
        terms = ", ".join(map(system.name, system.family))
        members = f"the combinations of {terms}" if system.given is None else "the multiples of the given V"
        return members + (", with a semidefinite matrix and nonnegative values" if system.problem.psd else "")

    @property
    def facts(self) -> tuple[str, ...]:
        return tuple(self.system.facts)

    def excludes(self, rate: str) -> str:
        """What no V proves, given the rate as text. At a lower stretch, any rate may be proved."""
        stretch = f" at the stretch {self.stretch}" * (self.decay == "stretched")
        return f"a higher {self.decay} rate than {rate}{stretch}" if self.rate else "any decay"

    def __str__(self) -> str:
        claim = self.excludes(text(self.rate))
        return f"No V of this family proves {claim}.\n  Family: {self.family}.\n  Facts: {'; '.join(self.facts)}."


def pieces_of(system: System) -> list[Form]:
    return [system.given] if system.given is not None else [Form({term: ONE}) for term in system.family]


def unbounded_rows(system: System, forms: Iterable[Form], facts: Iterable[Fact]) -> set[int]:
    """Rows whose square no remainder can hold with a positive factor, so that a sum of squares lacks them entirely."""
    bounded = {i for form in forms for i, j in form if i == j}
    for fact in facts:
        bounded.update(i for (i, j), factor in fact.form.items() if i == j and (fact.equality or sign(factor) < 0))
    return set(range(len(system.rows))) - bounded


def write_ceiling(system: System, claim: Claim, scenarios: Scenarios) -> dict[str, Any]:
    tables = {
        name: {system.name(term): text(value, system.problem.clock) for term, value in scenario.items() if value}
        for name, scenario in vars(scenarios).items()
    }
    speed = {"decay": claim.decay, "rate": text(claim.rate), "stretch": text(claim.stretch)}
    return {"format": FORMAT, "kind": KIND, "problem": write_problem(system.problem), **speed, **tables}


def check_ceiling(certificate: Mapping[str, Any] | str | os.PathLike[str]) -> Ceiling:
    """The ceiling that a certificate, or the file at a path, proves. Raises CertificateError if it proves none."""
    certificate = load(certificate)
    names = ("slow", "rest", "classical")
    require(certificate.get("kind") == KIND, "this certificate is not of a ceiling")
    only_keys(certificate, {"format", "kind", "problem", "decay", "rate", "stretch", *names}, "a ceiling")
    with refusing(), metered():
        system = system_of(problem_of(certificate))
        decay = certificate.get("decay", "")
        rate, stretch = (read_exact(system, certificate.get(key), f"'{key}'") for key in ("rate", "stretch"))
        scenarios = Scenarios(*(_read(system, table(certificate, name), name) for name in names))
        _verify(system, Claim(decay, rate, stretch=stretch), scenarios)
        return Ceiling(system, decay, rate, stretch, certificate, _SEAL)


def _read(system: System, values: Mapping[str, Any], where: str) -> Scenario:
    atoms = [(ATOM, atom) for atom in range(1, len(system.atoms))]
    terms = {system.name(term): term for term in [*atoms, *combinations_with_replacement(range(len(system.rows)), 2)]}
    only_keys(values, terms, f"in '{where}', this problem")
    return {terms[name]: read_exact(system, value, f"'{where}' of '{name}'") for name, value in values.items()}


def has_ceilings(system: System) -> bool:
    """A Lojasiewicz exponent other than 1/2 is no quadratic fact, and proofs that use it escape the argument."""
    return not system.problem.region and not any(any(oracle.powers()) for oracle in system.dynamics.oracles.values())


def _verify(system: System, claim: Claim, scenarios: Scenarios) -> None:
    clock, fastest = system.problem.clock, system.dynamics.fastest
    require(has_ceilings(system), "there is no ceiling for a range of parameters or for this Lojasiewicz exponent")
    require(claim.decay in DECAYS[clock], f"'decay' must be one of {', '.join(DECAYS[clock])}")
    require(is_constant(claim.rate) and sign(claim.rate) >= 0, "the rate must be a number >= 0")
    require(isinstance(claim.stretch, fmpq) and claim.stretch > 0, "the stretch must be a positive rational")
    require(claim.stretch == 1 or claim.decay == "stretched", "only a stretched decay has a stretch")
    contraction = claim.least_contraction(claim.rate)
    require(fastest is None or sign(fastest - contraction) >= 0, "the contraction of an iteration is at most 1")

    slow, rest, classical = scenarios.slow, scenarios.rest, scenarios.classical
    pieces = pieces_of(system)
    motions = [system.generator(piece) for piece in pieces]
    _possible(system, "slow", slow, [system.measure, *pieces, *motions], system.facts)
    _possible(system, "rest", rest, [system.measure, *pieces], system.present_facts)
    require(system.problem.psd or not classical, "only the classical family has a classical scenario")
    require(_is_gram(classical, set()), "classical: the inner products are not those of any vectors")
    require(all(sign(x) >= 0 for term, x in classical.items() if term[0] == ATOM), "classical: a value is negative")

    seen, seen_at_rest = system.measure.at(slow), system.measure.at(rest)
    require(sign(seen) >= 0 and sign(seen_at_rest) >= 0, "the measure is negative in a scenario")
    total = seen + TIME * seen_at_rest
    require(total and leading(total)[0] >= 0, "the measure vanishes in the scenarios")
    for piece, motion in zip(pieces, motions, strict=True):
        value = piece.at(slow)
        wanted = shifted(piece.at(rest) + piece.at(classical) - contraction * value, int(clock == "k"))
        name = "the given V" if system.given is not None else system.name(min(piece))
        require(not motion.at(slow) - system.change(value) - wanted, f"{name} does not move at the rate")


def _possible(system: System, name: str, scenario: Scenario, forms: list[Form], facts: Mapping[str, Fact]) -> None:
    """Whatever is proved from the facts and squares about these forms holds in the scenario."""
    for fact in facts.values():
        value = fact.form.at(scenario)
        require(not value if fact.equality else sign(value) >= 0, f"{name}: '{fact.name}' does not hold")
    unbounded = unbounded_rows(system, forms, facts.values())
    require(_is_gram(scenario, unbounded), f"{name}: the inner products are not those of any vectors")


def _is_gram(scenario: Scenario, exempt: set[int]) -> bool:
    entries = {term: value for term, value in scenario.items() if term[0] != ATOM and exempt.isdisjoint(term)}
    return all(negative_direction(dense(entries, rows)) is None for rows in blocks(entries))
