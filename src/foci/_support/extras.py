"""Libraries that only some of foci needs."""

from importlib.util import find_spec


def require(module: str, purpose: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f'{purpose} needs {module}. In your clone of foci, run: pip install ".[{extra}]"', name=module
        )
