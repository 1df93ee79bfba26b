"""Each package imports only from those before it, and the trusted ones from no numerical library."""

import ast
from pathlib import Path

import pytest

import lyapcert

ROOT = Path(lyapcert.__file__).parent
TRUSTED = ["errors", "exact", "model", "checker"]
ORDER = [
    *TRUSTED,
    "language",
    "certificate",
    "sdp",
    "search",
    "tightness",
    "studies",
    "report",
    "catalog",
    "api",
    "cli",
    "__init__",
    "__main__",
]
NUMERICAL = {"numpy", "scipy", "sympy", "cvxpy", "clarabel", "scs", "matplotlib", "pandas"}


def imports(layer):
    for path in [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = path.relative_to(ROOT.parent).parts[: -node.level] if node.level else ()
                module = [*package, *filter(None, (node.module or "").split("."))]
                yield from ([*module, alias.name] for alias in node.names)


def test_every_package_has_its_place():
    assert {path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")} == set(ORDER)


@pytest.mark.parametrize("layer", ORDER[: ORDER.index("cli")])
def test_a_package_imports_only_from_earlier_ones(layer):
    used = {name[1] if len(name) > 1 else "__init__" for name in imports(layer) if name[0] == "lyapcert"}
    assert used <= set(ORDER[: ORDER.index(layer) + 1])


@pytest.mark.parametrize("layer", TRUSTED)
def test_the_trusted_part_uses_no_numerical_library(layer):
    assert not {name[0] for name in imports(layer)} & NUMERICAL
