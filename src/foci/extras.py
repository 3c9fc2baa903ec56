"""Libraries that only some of foci needs."""

from importlib.util import find_spec


def require(module: str, purpose: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"{purpose} needs {module}. Install it with: pip install 'foci[{extra}]'", name=module
        )
