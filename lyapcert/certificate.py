"""The certificate format of docs/certificates.md: exact values to JSON and back. Nothing here judges a proof."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from flint import fmpq

from lyapcert.checker.proof import Claim, Decay, Proof
from lyapcert.errors import CertificateError
from lyapcert.exact.scalars import Scalar, text
from lyapcert.language import read_problem, read_scalar, write_problem
from lyapcert.model.arithmetic import Arithmetic
from lyapcert.model.forms import Form
from lyapcert.model.syntax import Problem
from lyapcert.model.system import System

FORMAT = "lyapcert/1"
MOST_BYTES = 2_000_000

_PROBLEM_KEYS = {"dynamics", "assume", "params", "measure", "lyapunov", "for_all", "classes", "memory", "psd"}
_CLAIM_DEFAULTS = {
    "start": 0,
    "shift": 0,
    "stretch": 1,
    "offset": 0,
    "logarithm": 0,
    "power": 1,
    "progress": 0,
    "root": 1,
}
_PROOF_DEFAULTS = {"weight": 1, "contraction": 0, "noise": 0, "slope": 0, "intercept": 0}


def write_certificate(system: System, proof: Proof, claim: Claim) -> dict[str, Any]:
    return {"format": FORMAT, "problem": write_problem(system.problem), **write_argument(system, proof, claim)}


def write_argument(system: System, proof: Proof, claim: Claim) -> dict[str, Any]:
    def texts(values: Mapping[str, Scalar]) -> dict[str, str]:
        return {name: text(value, system.problem.clock) for name, value in values.items() if value}

    def unusual(record: Proof | Claim, defaults: Mapping[str, int]) -> dict[str, str]:
        values = {name: getattr(record, name) for name in defaults}
        return {name: text(value, system.problem.clock) for name, value in values.items() if value != defaults[name]}

    return {
        "decay": claim.decay,
        "rate": text(claim.rate),
        **unusual(claim, _CLAIM_DEFAULTS),
        "lyapunov": texts({system.name(term): value for term, value in proof.lyapunov.items()}),
        **unusual(proof, _PROOF_DEFAULTS),
        "lower_bound": texts(proof.lower_bound),
        "decrease": texts(proof.decrease),
        **({"powers": texts(proof.powers)} if proof.powers else {}),
    }


def load(source: Mapping[str, Any] | str | os.PathLike[str]) -> Mapping[str, Any]:
    """The certificate itself, or the one in a file. A saved result holds its own under "certificate"."""
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as file:
                content = file.read(MOST_BYTES + 1)
            if len(content) > MOST_BYTES:
                raise ValueError(f"it is larger than the limit of {MOST_BYTES} bytes")
            source = json.loads(content, object_pairs_hook=_without_repeats, parse_constant=_not_a_number)
        except (OSError, ValueError, RecursionError) as error:
            raise CertificateError(f"cannot read the certificate, which must be a whole JSON file: {error}") from None
    if isinstance(source, Mapping) and "format" not in source:
        source = source.get("certificate", source)
    if not isinstance(source, Mapping) or "format" not in source:
        raise CertificateError("this is not a certificate: it is no JSON object with the key 'format'")
    if source["format"] != FORMAT:
        raise CertificateError(f"the format {source['format']!r:.40} is unknown; this version reads {FORMAT!r}")
    return source


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)


def _not_a_number(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def table(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    if not isinstance(found := parent.get(key), Mapping):
        raise CertificateError(f"'{key}' is missing, or is not an object")
    return found


def only_keys(found: Mapping[str, Any], allowed: Any, where: str) -> None:
    for key in found:
        if key not in allowed:
            raise CertificateError(f"{where} has no {key!r:.200}")


def problem_of(certificate: Mapping[str, Any]) -> Problem:
    fields = table(certificate, "problem")
    only_keys(fields, _PROBLEM_KEYS, "a problem")
    return read_problem(**{"dynamics": "", **fields})


def read_exact(system: System, value: Any, what: str) -> Scalar:
    if not isinstance(value, str):
        raise CertificateError(f'{what} is missing, or is not exact text such as "4/3"')
    symbols = system.dynamics.symbols
    return Arithmetic({}, symbols).scalar(read_scalar(value, system.problem.clock, frozenset(symbols)))


def read_argument(system: System, argument: Mapping[str, Any]) -> tuple[Proof, Claim]:
    def values(key: str, known: Mapping[str, Any]) -> dict[str, Scalar]:
        only_keys(table(argument, key), known, f"in '{key}', this problem")
        return {name: read_exact(system, value, f"'{key}' of '{name}'") for name, value in argument[key].items()}

    def fields(defaults: Mapping[str, int]) -> dict[str, Scalar]:
        return {
            name: read_exact(system, argument[name], f"'{name}'") if name in argument else fmpq(default)
            for name, default in defaults.items()
        }

    required = ("decay", "rate", "lyapunov", "lower_bound", "decrease")
    only_keys(argument, {"format", "problem", "powers", *required, *_CLAIM_DEFAULTS, *_PROOF_DEFAULTS}, "a certificate")
    if argument.get("decay", "") not in (None, *get_args(Decay)):
        raise CertificateError(f"'decay' must be null or one of {', '.join(get_args(Decay))}")
    terms = {system.name(term): term for term in system.motions}
    proof = Proof(
        lyapunov=Form().add({terms[name]: value for name, value in values("lyapunov", terms).items()}),
        lower_bound=values("lower_bound", system.present_facts),
        decrease=values("decrease", system.facts),
        powers=values("powers", system.powers) if "powers" in argument else {},
        **fields(_PROOF_DEFAULTS),
    )
    return proof, Claim(
        argument["decay"], read_exact(system, argument.get("rate"), "'rate'"), **fields(_CLAIM_DEFAULTS)
    )
