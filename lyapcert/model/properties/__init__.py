"""The properties that can be assumed. Each is one subclass of `Property`, in any module of this package."""

from importlib import import_module
from pkgutil import iter_modules

from lyapcert.model.properties.base import Property

PROPERTIES: dict[str, type[Property]] = {
    found.name: found
    for module in iter_modules(__path__)
    for found in vars(import_module(f"{__name__}.{module.name}")).values()
    if isinstance(found, type) and issubclass(found, Property) and "name" in vars(found)
}
"""By the name under which each is typed."""
