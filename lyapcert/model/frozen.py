"""Making a built system read-only, so that nothing can change what a theorem speaks of."""

from types import MappingProxyType
from typing import Any

from lyapcert.model.forms import Form, Vector


class Freezable:
    """An object that is filled while a system is built, and only read afterwards."""

    _is_frozen = False

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_frozen:
            raise AttributeError(f"a {type(self).__name__} cannot be changed once it is built")
        self.__dict__[name] = value

    def freeze(self) -> None:
        """Make every public attribute, and all that it holds, read-only."""
        if not self._is_frozen:
            attributes = self.__dict__
            attributes.update({name: frozen(value) for name, value in attributes.items() if name[0] != "_"})
            attributes["_is_frozen"] = True


def frozen(value: Any) -> Any:
    """A read-only equal of the value. Records such as facts and samples freeze their forms when they are made."""
    if isinstance(value, Form | Vector | Freezable):
        value.freeze()
    elif isinstance(value, dict):
        return MappingProxyType({key: frozen(item) for key, item in value.items()})
    elif type(value) in (list, tuple):
        return tuple(map(frozen, value))
    elif isinstance(value, set):
        return frozenset(value)
    return value
