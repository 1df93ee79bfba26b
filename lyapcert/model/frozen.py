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


_SELF_FREEZING = Form, Vector, Freezable
_MUTABLE = *_SELF_FREEZING, dict, list, set


def frozen(value: Any) -> Any:
    """A read-only equal of the value. Facts and samples freeze their forms when they are made."""
    if type(value) is tuple or isinstance(value, list):
        return tuple([frozen(item) if type(item) is tuple or isinstance(item, _MUTABLE) else item for item in value])
    if isinstance(value, _SELF_FREEZING):
        value.freeze()
    elif isinstance(value, dict):
        return MappingProxyType(dict(zip(value, frozen(tuple(value.values())), strict=True)))
    elif isinstance(value, set):
        return frozenset(value)
    return value
