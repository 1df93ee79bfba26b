"""What a search gives back."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

from lyapcert.checker import Theorem, check
from lyapcert.checker.proof import Decay
from lyapcert.errors import ProblemError
from lyapcert.exact.rounding import float_above, float_below
from lyapcert.exact.scalars import Scalar, text
from lyapcert.language import read_problem, read_scalar, write_problem
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.model.syntax import Problem
from lyapcert.model.system import System, system_of
from lyapcert.report.bounds import Accuracy, bound_value, has_logarithm, time_to_accuracy
from lyapcert.report.document import as_latex, as_markdown, as_terminal, plain
from lyapcert.report.initial import initial_value
from lyapcert.report.outcome import answer
from lyapcert.report.saving import save_json
from lyapcert.report.statement import inequality, notation_of

if TYPE_CHECKING:
    from lyapcert.checker.ceiling import Ceiling
    from lyapcert.checker.ranges import RangeTheorem
    from lyapcert.sdp.backends import Backend
    from lyapcert.studies.formulas import Conjecture
    from lyapcert.tightness.counterexample.search import Counterexample
    from lyapcert.tightness.slow_functions.search import Limit

Status = Literal["certified", "bound_only", "no_certificate", "undecided"]
_TIGHT = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The answer to a problem. The ceiling and the limit are computed when they are first asked for."""

    problem: Problem
    theorem: Theorem | None = None
    tried: tuple[str, ...] = ()
    solver: str = "clarabel"
    wanted: Scalar | None = None
    """The rate that was to be verified."""
    range_theorem: RangeTheorem | None = None
    conjecture: Conjecture | None = None
    """A formula for the rate over a range, which is guessed and not proved."""
    checked_ceiling: Ceiling | None = None
    """Where the result is that of checking a ceiling's certificate."""

    @classmethod
    def of(cls, proved: Theorem | RangeTheorem | Ceiling) -> Result:
        """What `lyapcert.check` returned, ready to be printed."""
        if isinstance(proved, Theorem):
            return cls(proved.system.problem, proved)
        from lyapcert.checker.ranges import RangeTheorem

        if isinstance(proved, RangeTheorem):
            return cls(proved.problem, range_theorem=proved)
        return cls(proved.system.problem, checked_ceiling=proved)

    @property
    def system(self) -> System:
        return self.theorem.system if self.theorem else system_of(self.problem)

    @property
    def status(self) -> Status:
        if self.theorem or self.range_theorem:
            return "certified" if self.decay else "bound_only"
        return "no_certificate" if self._refutation else "undecided"

    @property
    def decay(self) -> Decay | None:
        if self.range_theorem:
            return self.range_theorem.decay
        return self.theorem.claim.decay if self.theorem else None

    @property
    def _rate(self) -> Scalar | None:
        return self.theorem.claim.rate if self.theorem and self.decay not in (None, "finite_time") else None

    @property
    def rate(self) -> float | None:
        """Rounded down."""
        return None if self._rate is None else float_below(self._rate)

    @property
    def rate_exact(self) -> str | None:
        """Text that SymPy reads."""
        if self.range_theorem:
            return None if self.decay == "finite_time" else self.range_theorem.rate_text
        return None if self._rate is None else text(self._rate, sympy=True)

    @property
    def lyapunov(self) -> str | None:
        """Exact text, which can be passed back in as it is."""
        return self._by_case(lambda theorem: notation_of(theorem, exact=True).form(theorem.proof.lyapunov))

    @property
    def bound(self) -> str | None:
        return self._by_case(lambda theorem: plain(inequality(theorem)))

    def _by_case(self, write: Callable[[Theorem], str]) -> str | None:
        return "; ".join(write(theorem) + f" if {when}" * bool(when) for when, theorem in self.cases) or None

    @property
    def cases(self) -> list[tuple[str, Theorem]]:
        """Each theorem, after the condition on the parameters under which it holds, which is empty if there is none."""
        if self.range_theorem:
            return list(self.range_theorem.pieces)
        return [("", self.theorem)] if self.theorem else []

    @property
    def logarithm(self) -> bool:
        """Whether the bound has a logarithmic factor on top of its rate."""
        return any(has_logarithm(theorem) for _, theorem in self.cases)

    @property
    def noise_floor(self) -> float | None:
        """What the bound tends to, rounded up."""
        if self.theorem and self.theorem.system.noisy and self.theorem.floor is not None:
            return float_above(self.theorem.floor)
        return None

    @property
    def params(self) -> dict[str, str]:
        return write_problem(self.problem).get("params", {})

    @property
    def certificate(self) -> dict[str, Any] | None:
        proved = self.theorem or self.range_theorem
        return deepcopy(dict(proved.certificate)) if proved else None

    @cached_property
    def _refutation(self) -> Ceiling | None:
        """A ceiling of 0, which is all that the status needs."""
        if self.checked_ceiling:
            return None if self.checked_ceiling.rate else self.checked_ceiling
        if self.problem.region or self.decay:
            return None
        from lyapcert.tightness.ceiling.search import no_certificate

        return no_certificate(self.system, self._backend())

    @cached_property
    def ceiling_proof(self) -> Ceiling | None:
        """The checked ceiling, with the family that it speaks of and its own certificate."""
        if self.problem.region or self.checked_ceiling or self._refutation:
            return self.checked_ceiling or self._refutation
        from lyapcert.tightness.ceiling.search import ceiling

        # The theorem may use less memory than was asked for, and the ceiling must speak of the whole family.
        return ceiling(system_of(self.problem), self._backend(), self.theorem)

    @cached_property
    def counterexample(self) -> Counterexample | None:
        """Where a given V that proves nothing fails."""
        if self.cases or self.problem.region or self.checked_ceiling or self.problem.lyapunov is None:
            return None
        from lyapcert.tightness.counterexample.search import counterexample

        return counterexample(self.system, self._backend(), self.wanted)

    def _backend(self) -> Backend:
        from lyapcert.sdp.backends import backend

        return backend(self.solver)

    @property
    def ceiling(self) -> float | None:
        """No V of the family gives a higher rate. Rounded up."""
        return None if self.ceiling_proof is None else float_above(self.ceiling_proof.rate)

    @cached_property
    def slow_function(self) -> Limit | None:
        """A function of the class, with a starting point, on which the dynamics is as slow as `limit`."""
        if self.problem.region or self.decay == "finite_time":
            return None
        from lyapcert.tightness.slow_functions.search import limit

        return limit(self.system, self.decay, self.theorem)

    @property
    def limit(self) -> float | None:
        return None if self.slow_function is None else float(self.slow_function.rate)

    @property
    def tight(self) -> bool | None:
        """Whether the rate meets the limit, to a relative 1e-4."""
        rate, limit = self.rate, self.limit
        return None if rate is None or limit is None else rate >= limit * (1 - _TIGHT)

    def to_dict(self, tight: bool = True) -> dict[str, Any]:
        """What --json prints. With tight=False, the ceiling and the limit are left out."""
        keys = ["status", "decay", "rate", "rate_exact", "lyapunov", "bound", "logarithm", "noise_floor"]
        keys += ["ceiling", "limit", "tight"] if tight else []
        found = {key: getattr(self, key) for key in (*keys, "params", "certificate")}
        if self.conjecture:
            found["conjecture"] = self.conjecture.rate_text
        return found if self.cases else {**found, "tried": list(self.tried)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the certificate, or the proof that there is none. The file is replaced whole or not at all."""
        certificate = self.certificate or (self.ceiling_proof and self.ceiling_proof.certificate)
        if not certificate:
            raise ProblemError("there is no certificate to save, as nothing was proved")
        save_json(certificate, path)

    def text(self, tight: bool = False) -> str:
        """The whole theorem, or why there is none. `tight` adds the ceiling and the slow function."""
        return as_terminal(answer(self, tight))

    def latex(self, document: bool = False) -> str:
        """The theorem and its proof. The fragment needs amsmath and amssymb; the document compiles as it is."""
        return as_latex(answer(self, proofs=True), document)

    def _repr_markdown_(self) -> str:
        return as_markdown(answer(self, proofs=True))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.text())

    def time_to_accuracy(self, epsilon: float, initial: float | Mapping[str, Any]) -> Accuracy:
        """When the bound falls below epsilon for good, or by how much the noise must shrink for that.

        `initial` is V at the start, or the vectors and values in it, as in {"x": [1, 2], "x*": [0, 0], "f(x) - f*": 3}.
        """
        theorem = self._numeric_theorem("a time to accuracy")
        return time_to_accuracy(theorem, initial_value(theorem, initial), _number(epsilon, "epsilon"))

    def bound_at(self, time: float, initial: float | Mapping[str, Any]) -> float:
        """The value of the bound, which is infinite before `start`. `initial` is as for `time_to_accuracy`."""
        theorem = self._numeric_theorem("the value of a bound")
        return bound_value(theorem, initial_value(theorem, initial), _number(time, "the time"))

    @property
    def start(self) -> float | None:
        """The time or count from which the bound holds, and at which its initial data are taken."""
        return float_above(self.theorem.claim.start) if self.theorem else None

    def lyapunov_sympy(self) -> Any:
        """V as a SymPy expression, with one symbol for each inner product and function value."""
        from lyapcert.studies.symbolic import lyapunov_expression

        return lyapunov_expression(self._one_theorem("V"))

    def rate_sympy(self) -> Any:
        """The exact rate as a SymPy value. On a range it is a formula in the parameters."""
        from lyapcert.studies.symbolic import rate_expression

        return rate_expression(self.range_theorem or self._one_theorem("a rate"))

    def plot(self, axes: Any = None) -> Any:
        """The bound, beside a run on a member of the class. Takes and returns matplotlib axes."""
        from lyapcert.report.plots import plot_result

        return plot_result(self, axes)

    def _numeric_theorem(self, purpose: str) -> Theorem:
        if self.problem.region:
            raise ProblemError(f"{purpose} needs values for the parameters", None, "Leave out for_all.")
        return self._one_theorem(purpose)

    def _one_theorem(self, purpose: str) -> Theorem:
        if len(self.cases) != 1:
            found = f"{len(self.cases)} cases" if self.cases else "no theorem"
            raise ProblemError(f"{purpose} needs one theorem, and this result has {found}")
        return self.cases[0][1]

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        known = (f"{key}={value!r}" for key in ("status", "decay", "rate_exact") if (value := getattr(self, key)))
        return f"Result({', '.join(known)})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Exact numbers travel as text, and the theorem is checked again where it arrives."""
        wanted = None if self.wanted is None else text(self.wanted)
        rest = {"tried": self.tried, "solver": self.solver, "conjecture": self.conjecture}
        return _restored, (write_problem(self.problem), self.problem.unused, self.certificate, wanted, rest)


def _number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise ProblemError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def _restored(
    arguments: dict[str, Any], unused: tuple[str, ...], certificate: Any, wanted: str | None, rest: dict[str, Any]
) -> Result:
    problem = replace(read_problem(**arguments), unused=unused)
    if certificate:
        rest = {**rest, "range_theorem" if problem.region else "theorem": check(certificate)}
    return Result(problem, wanted=wanted and Arithmetic({}, {}).scalar(read_scalar(wanted, problem.clock)), **rest)
