"""Centre-based clustering: k-center, k-median and k-means on any distance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foci import plot as plot
    from foci import sklearn as sklearn
    from foci import theory as theory
    from foci.api.clustering import cluster as cluster
    from foci.api.evaluating import evaluate as evaluate
    from foci.api.loading import load as load
    from foci.api.old_pickles import load_pickle as load_pickle
    from foci.api.sweeping import Sweep as Sweep
    from foci.api.sweeping import sweep as sweep
    from foci.api.verifying import verify as verify
    from foci.certificates.certificate import Certificate as Certificate
    from foci.exact.methods import PTAS as PTAS
    from foci.exact.methods import Exact as Exact
    from foci.methods.auto import Auto as Auto
    from foci.methods.gonzalez import Gonzalez as Gonzalez
    from foci.methods.lloyd import Lloyd as Lloyd
    from foci.methods.swap.search import Swap as Swap
    from foci.results.result import Result as Result
    from foci.spaces.bits import Bits as Bits
    from foci.spaces.graph import Graph as Graph
    from foci.spaces.items import Items as Items
    from foci.spaces.matrix import Matrix as Matrix
    from foci.spaces.vectors import Vectors as Vectors

# Each name is imported when first used, so that `import foci` and `foci --help` do not wait for Numba.
_HOMES = {
    "Auto": "methods.auto",
    "Bits": "spaces.bits",
    "Certificate": "certificates.certificate",
    "Exact": "exact.methods",
    "Gonzalez": "methods.gonzalez",
    "Graph": "spaces.graph",
    "Items": "spaces.items",
    "Lloyd": "methods.lloyd",
    "Matrix": "spaces.matrix",
    "PTAS": "exact.methods",
    "Result": "results.result",
    "Swap": "methods.swap.search",
    "Sweep": "api.sweeping",
    "Vectors": "spaces.vectors",
    "cluster": "api.clustering",
    "evaluate": "api.evaluating",
    "load": "api.loading",
    "load_pickle": "api.old_pickles",
    "sweep": "api.sweeping",
    "verify": "api.verifying",
}
_SUBMODULES = ("plot", "sklearn", "theory")
# A pickle names these by their `__module__`, which must stay valid wherever their code moves.
_NAMED_IN_PICKLES = ("load", "Auto", "Exact", "Gonzalez", "Lloyd", "PTAS", "Swap")

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"foci.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'foci' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"foci.{_HOMES[name]}"), name)
    if name in _NAMED_IN_PICKLES:
        value.__module__ = __name__
    return value


def __dir__() -> list[str]:
    return [*_HOMES, "theory"]  # help() would import the others, whose libraries are optional
