"""The disk cache of compiled kernels.

Each entry is one file, named by a hash of all that decides its machine code, and sealed by a hash of that name and
its content. There is no index for processes to fight over, and a file whose seal is broken is only a miss.
"""

import hashlib
import itertools
import pickle
import secrets
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import bytecode, caching, compiler, config, serialize, sigutils, types

from foci.kernels import sources

_SETTINGS_THAT_CHANGE_CODE = (
    "BOUNDSCHECK",
    "CPU_FEATURES",
    "CPU_NAME",
    "DEBUGINFO_DEFAULT",
    "DEBUG_JIT",
    "DEBUG_NRT",
    "DISABLE_INTEL_SVML",
    "ENABLE_AVX",
    "EXTEND_VARIABLE_LIFETIMES",
    "LLVM_REFPRUNE_FLAGS",
    "LLVM_REFPRUNE_PASS",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)
_SEAL_SIZE = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):
    """What a Numba dispatcher asks, under the compiler's lock, before and after it compiles a signature."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if path := self._path(signature, context.codegen()):
            with suppress(Exception):  # whatever is wrong with an entry, compiling replaces it
                return compiler.CompileResult._rebuild(context, *pickle.loads(_read(path)))
        _number_symbols_afresh()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.codegen)
        if path is None or compiled.library.has_dynamic_globals:  # those are addresses in this process
            return
        with suppress(OSError):  # a full disk costs only the next run's time
            _remove_outdated(path)
            _write(path, serialize.dumps(compiled._reduce()))

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        """Where the entry lies. None if it has no place, or if no name could tell its code from other code."""
        function, folder = self._function, _folder()
        source_digest = sources.digest_of(function.__module__)
        is_nested = "<locals>" in function.__qualname__  # its code depends on the call that made it
        if folder is None or source_digest is None or is_nested or _settings() != _SETTINGS_AT_IMPORT:
            return None
        edition = _hash(source_digest, sys.version, numba.__version__, llvmlite.__version__, np.__version__)
        arguments = [_described(argument) for argument in sigutils.normalize_signature(signature)[0]]
        key = _hash(edition, function.__qualname__, arguments, codegen.magic_tuple(), _SETTINGS_AT_IMPORT)
        return folder / f"{function.__module__}-{edition[:8]}-{key}.nbc"


def _settings() -> list[str]:
    return [repr(getattr(config, name)) for name in _SETTINGS_THAT_CHANGE_CODE]


_SETTINGS_AT_IMPORT = _settings()


def _hash(*parts: Any) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def _described(kind: Any) -> Any:
    """A Numba type in full. Its own name leaves out the module and the fields of a named tuple."""
    if not isinstance(kind, types.BaseTuple):  # type: ignore[attr-defined]
        return str(kind)
    parts = [_described(part) for part in kind]
    if isinstance(kind, types.BaseNamedTuple):  # type: ignore[attr-defined]
        return kind.instance_class.__module__, kind.instance_class.__qualname__, kind.fields, parts
    return parts


def _number_symbols_afresh() -> None:
    """Numba tells closures of one name apart by a count from 1, so entries from two processes could share a symbol.

    The linker would then give both the code that it loaded first. Counts from random starts do not meet.
    """
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(62))


@cache
def _folder() -> Path | None:
    """A folder of our own in Numba's choice of NUMBA_CACHE_DIR, the package's folder and the user's cache."""
    try:
        locator = caching.CompileResultCacheImpl(_hash).locator
    except RuntimeError:  # none is writable
        return None
    return Path(locator.get_cache_path(), sys.implementation.cache_tag)


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> bytes:
    sealed = path.read_bytes()
    seal, content = sealed[:_SEAL_SIZE], sealed[_SEAL_SIZE:]
    if seal != _seal(path, content):
        raise ValueError(f"{path} is damaged, or belongs to another kernel.")
    return content


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        draft.write_bytes(_seal(path, content) + content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _remove_outdated(path: Path) -> None:
    """Remove the entries of this module's other editions, and those of modules that are gone."""
    module, edition, _ = path.name.split("-")
    for other in path.parent.glob("*-*-*"):
        other_module, other_edition, _ = other.name.split("-", 2)
        if other_module not in sources.FILES or (other_module == module and other_edition != edition):
            with suppress(OSError):  # another process was first, or another user owns it
                other.unlink()
