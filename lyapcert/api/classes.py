"""Function and operator classes that users define."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from lyapcert.errors import ProblemError
from lyapcert.language import one_text, read_classes, texts


@dataclass(frozen=True)
class ClassDefinition:
    """What `define_class` returns, to be passed as `classes=`."""

    name: str
    of: str
    parameters: tuple[str, ...]
    inequalities: tuple[str, ...]

    def table(self) -> dict[str, Any]:
        """The definition as it stands under its name in a problem file or a certificate."""
        return {"of": self.of, "parameters": list(self.parameters), "inequalities": list(self.inequalities)}


def define_class(
    name: str,
    inequalities: str | Sequence[str],
    *,
    parameters: str | Sequence[str] = (),
    of: Literal["function", "operator"] = "function",
) -> ClassDefinition:
    """A class of functions f, or of operators A, given by inequalities at any points x and y and the solution x*.

    Nothing is registered. Pass the value as `classes=`, and assume it by name, as in "f: name(2)".
    """
    names = parameters.replace(",", " ").split() if isinstance(parameters, str) else texts(parameters, "parameters")
    definition = ClassDefinition(one_text(name, "name"), of, tuple(names), tuple(texts(inequalities, "inequalities")))
    read_classes(class_tables(definition))
    return definition


def class_tables(classes: object) -> Mapping[str, Any]:
    """One definition, a list of them or their tables by name, as tables by name."""
    if isinstance(classes, Mapping):
        return classes
    definitions: list[Any] = list(classes) if isinstance(classes, list | tuple) else [classes]
    if not all(isinstance(definition, ClassDefinition) for definition in definitions):
        raise ProblemError("classes must be what lyapcert.define_class returns, or a list of such values")
    tables = {definition.name: definition.table() for definition in definitions}
    if len(tables) < len(set(definitions)):
        raise ProblemError("two different classes have the same name", None, "Rename one of them.")
    return tables
