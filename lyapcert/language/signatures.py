"""What the reader needs to know of each property that can be assumed. The model defines the properties."""

from __future__ import annotations

from collections.abc import Iterable

from lyapcert.model.properties import PROPERTIES
from lyapcert.model.syntax import CustomClass


def signatures(classes: Iterable[CustomClass] = ()) -> dict[str, tuple[str, tuple[str, ...]]]:
    """The kind of subject and the parameters of each built-in property and each of the user's classes, by name."""
    built_in = {name: (known.subject, known.parameters) for name, known in PROPERTIES.items()}
    return {**built_in, **{custom.name: (custom.subject, custom.parameters) for custom in classes}}
