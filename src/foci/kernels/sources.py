"""Digests of the code that the kernels' modules were imported from.

The files are stamped before any kernel is imported. A file whose stamp still holds is what this process imported.
"""

import hashlib
import os
from collections.abc import Iterator
from dis import opmap
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import resolve_name
from modulefinder import ModuleFinder
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple


class _File(NamedTuple):
    path: Path
    stamp: tuple[int, ...] | None


class _Module(NamedTuple):
    digest: str
    imports: frozenset[str]


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _stamped_files(folder: Path, package: str) -> dict[str, _File]:
    files = {}
    for path in folder.glob("*"):
        if path.suffix == ".py":
            module = package if path.stem == "__init__" else f"{package}.{path.stem}"
            files[module] = _File(path, _stamp(path))
        elif path.name != "__pycache__":
            files |= _stamped_files(path, f"{package}.{path.name}")
    return files


FILES = _stamped_files(Path(__file__).parent, __name__.rpartition(".")[0])
"""The file of each module in this package, at any depth."""


def digest_of(module: str) -> str | None:
    """One digest for a module and the kernels that it imports, however indirectly.

    None if any of their files has changed while this process ran, so that the code in memory is unknown.
    """
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in digests:
            continue
        try:
            digests[name], imports = _read(name)
        except (KeyError, OSError, SyntaxError):  # not one of ours, removed, or half written
            return None
        if _stamp(FILES[name].path) != FILES[name].stamp:
            return None
        waiting.extend(imports)
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


@cache
def _read(module: str) -> _Module:
    # Bytecode, not text: after an edit that keeps a file's size and second, Python still runs the old bytecode.
    path = FILES[module].path
    code = SourceFileLoader(module, os.fspath(path)).get_code(module)
    assert code is not None
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    digest = hashlib.sha256(repr(_meaning(code)).encode()).hexdigest()
    return _Module(digest, frozenset(FILES.keys() & _imports(code, package)))


def _meaning(constant: Any) -> Any:
    """What decides the behaviour of code, alike in every process and wherever its file lies."""
    if isinstance(constant, frozenset):
        return sorted(map(repr, constant))
    if not isinstance(constant, CodeType):
        return constant
    code = constant
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    return code.co_code, code.co_exceptiontable, arguments, names, [_meaning(inner) for inner in code.co_consts]


def _imports(code: CodeType, package: str) -> Iterator[str]:
    """The full name of all that the code imports, be it a module or a thing in one."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _imports(inner, package)
    if opmap["IMPORT_NAME"] not in code.co_code[::2]:
        return
    found: Any
    for kind, found in ModuleFinder().scan_opcodes(code):
        if kind == "store":
            continue
        level = found[0] if kind == "relative_import" else 0
        members, name = found[-2:]
        module = resolve_name("." * level + name, package)
        yield module
        yield from (f"{module}.{member}" for member in members or ())
