"""One module a provider, each with a `VENDOR`. Every command imports them all, so they import no SDK."""

import pkgutil
from importlib import import_module

from rag.providers.vendor import LARGE, QUOTES, SMALL, STAYS_HERE, Vendor

__all__ = ["LARGE", "OLLAMA", "QUOTES", "SMALL", "STAYS_HERE", "VENDORS", "Vendor"]


def _declared_in(name: str) -> Vendor:
    module = import_module(f"{__name__}.{name}")
    vendor = getattr(module, "VENDOR", None)
    if not (name.isidentifier() and name.islower()) or name == QUOTES:
        raise ImportError(f"{module.__name__} needs a name of small letters and digits, other than {QUOTES}.")
    if not isinstance(vendor, Vendor) or vendor.name != name:
        raise ImportError(f"{module.__name__} must set VENDOR to a Vendor named {name!r}.")
    return vendor


_found = [_declared_in(module.name) for module in pkgutil.iter_modules(__path__)]
VENDORS = {vendor.name: vendor for vendor in sorted(_found, key=lambda vendor: (vendor.place, vendor.name))}
OLLAMA = VENDORS["ollama"]
