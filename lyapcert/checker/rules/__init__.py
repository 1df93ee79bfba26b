"""The rules that lead from inequalities to a bound. Each is one module here, with a `Rule` called RULE."""

from importlib import import_module
from importlib.util import find_spec

from lyapcert.checker.proof import require
from lyapcert.checker.rules.base import Rule


def rule_named(name: object) -> Rule:
    """The rule in the module of this name. A certificate can name no code outside this package."""
    module = f"{__name__}.{name}"
    is_module = (
        isinstance(name, str) and name.isidentifier() and name.isascii() and name[0] != "_" and find_spec(module)
    )
    require(is_module and hasattr(import_module(module), "RULE"), f"there is no rule called {name!r:.40}")
    return import_module(module).RULE
