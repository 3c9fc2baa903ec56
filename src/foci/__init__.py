"""Centre-based clustering: k-center, k-median and k-means on any distance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foci import plot as plot
    from foci import sklearn as sklearn
    from foci import theory as theory
    from foci.api import cluster as cluster
    from foci.certificates.certificate import Certificate as Certificate
    from foci.certifying import verify as verify
    from foci.evaluating import evaluate as evaluate
    from foci.methods.auto import Auto as Auto
    from foci.methods.exact import PTAS as PTAS
    from foci.methods.exact import Exact as Exact
    from foci.methods.gonzalez import Gonzalez as Gonzalez
    from foci.methods.lloyd import Lloyd as Lloyd
    from foci.methods.swap import Swap as Swap
    from foci.result import Result as Result
    from foci.saving import load as load
    from foci.spaces.bits import Bits as Bits
    from foci.spaces.graph import Graph as Graph
    from foci.spaces.items import Items as Items
    from foci.spaces.matrix import Matrix as Matrix
    from foci.spaces.vectors import Vectors as Vectors
    from foci.sweeping import Sweep as Sweep
    from foci.sweeping import sweep as sweep

# Each name is imported when first used, so that `import foci` and `foci --help` do not wait for Numba.
_HOMES = {
    "Auto": "methods.auto",
    "Bits": "spaces.bits",
    "Certificate": "certificates.certificate",
    "Exact": "methods.exact",
    "Gonzalez": "methods.gonzalez",
    "Graph": "spaces.graph",
    "Items": "spaces.items",
    "Lloyd": "methods.lloyd",
    "Matrix": "spaces.matrix",
    "PTAS": "methods.exact",
    "Result": "result",
    "Swap": "methods.swap",
    "Sweep": "sweeping",
    "Vectors": "spaces.vectors",
    "cluster": "api",
    "evaluate": "evaluating",
    "load": "saving",
    "sweep": "sweeping",
    "verify": "certifying",
}
_SUBMODULES = ("plot", "sklearn", "theory")

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"foci.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'foci' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"foci.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*_HOMES, "theory"]  # help() would import the others, whose libraries are optional
