"""Text to Problem and back. Nothing that a user types is ever evaluated."""

from lyapcert.language.custom import read_classes
from lyapcert.language.overrides import overridden_assumptions, overridden_values
from lyapcert.language.parameters import read_scalar, value_texts
from lyapcert.language.problem import read_problem
from lyapcert.language.roles import canonical_name, suggestion
from lyapcert.language.values import one_text, texts, value_text
from lyapcert.language.writing import write_problem

__all__ = [
    "canonical_name",
    "one_text",
    "overridden_assumptions",
    "overridden_values",
    "read_classes",
    "read_problem",
    "read_scalar",
    "suggestion",
    "texts",
    "value_text",
    "value_texts",
    "write_problem",
]
