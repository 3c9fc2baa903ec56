"""foci's one format: a versioned JSON header and NumPy arrays. A file holds them as a ZIP archive, with no pickle."""

import json
import os
import secrets
import shutil
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple

import numpy as np

import foci
from foci._support.arrays import Array

FORMAT_VERSION = 3
"""The newest that can be read. A file is written in the oldest version that holds it."""
LEAST_MAPPED_BYTES = 1 << 24
"""A streamed array of this size stays in its file when it is read, as a memory map."""
_HEADER = "foci.json"
_MEMBER_COUNT_FROM_END = -12  # where a ZIP file with no comment has it, in two bytes
_MEMBER_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field, which follow it
_BYTES_AT_ONCE = 1 << 20

FilePath = str | os.PathLike[str]


class Streamed(NamedTuple):
    """An array of one dimension that is written a part at a time, and so need not fit in memory."""

    dtype: np.dtype
    length: int
    parts: Callable[[], Iterable[Array]]


class Stored(NamedTuple):
    kind: str
    """What it holds, such as "certificate"."""
    fields: Mapping[str, Any]
    arrays: Mapping[str, Any]
    version: int = 1


def for_pickle(stored: Stored) -> tuple[Any, ...]:
    """What `__reduce__` returns: a call of `foci.load` on the header and the arrays, which names no class of ours."""
    return foci.load, (stored._asdict(),)


def from_pickle(contents: dict[str, Any]) -> Stored:
    _check_version("This pickle", contents["version"])
    return Stored(**contents)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a new file beside `path` to write to. It takes the place of `path` only once it is whole."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {os.fspath(path)!r}: its folder does not exist.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {os.fspath(path)!r}: it exists and is not a regular file. Give a file's name.")
    draft = target.with_name(f".foci-{secrets.token_hex(8)}.tmp")
    draft.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write(path: FilePath, stored: Stored) -> None:
    header = {"version": stored.version, "kind": stored.kind, "fields": dict(stored.fields)}
    if streamed := [name for name, array in stored.arrays.items() if isinstance(array, Streamed)]:
        header["streamed"] = streamed
    # A bare ZipInfo has a constant date, so equal contents give equal files.
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=2, allow_nan=False))
        for name, array in stored.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                if name in streamed:
                    _write_parts(member, array)
                else:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def _write_parts(member: IO[bytes], array: Streamed) -> None:
    layout = {"descr": array.dtype.str, "fortran_order": False, "shape": (array.length,)}
    np.lib.format.write_array_header_1_0(member, layout)
    for part in array.parts():
        member.write(np.ascontiguousarray(part, array.dtype).data)


def read(path: FilePath) -> Stored:
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        if file.read(_MEMBER_HEADER.size + len(_HEADER))[_MEMBER_HEADER.size :] != _HEADER.encode():
            raise ValueError(f"{name} is not a foci file. Give one that `save` wrote, or for a pickle use load_pickle.")
        with reporting_damage(path):
            archive = zipfile.ZipFile(file)
            _check_whole(archive, file)
            header = json.loads(archive.read(_HEADER))
            version = int(header["version"])
        _check_version(name, version)
        with reporting_damage(path):
            arrays = _read_arrays(archive, file, header.get("streamed", ()))
            return Stored(str(header["kind"]), dict(header["fields"]), arrays)


def _check_version(name: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {version}, and this foci reads up to {FORMAT_VERSION}. Upgrade foci."
        )


def _check_whole(archive: zipfile.ZipFile, file: BinaryIO) -> None:
    """Nothing is parsed before this. A damaged array header would stop its reader short of the member's checksum."""
    file.seek(_MEMBER_COUNT_FROM_END, os.SEEK_END)
    if len(archive.infolist()) != int.from_bytes(file.read(2), "little"):
        raise ValueError("a member is missing")
    for member in archive.infolist():
        if member.compress_type != zipfile.ZIP_STORED:  # it could unpack to any size
            raise ValueError("a member is compressed")
        # Opening checks the name against its second copy, and reading to the end checks the checksum.
        with archive.open(member) as content:
            while content.read(_BYTES_AT_ONCE):
                pass


def _read_arrays(archive: zipfile.ZipFile, file: BinaryIO, streamed: list[str]) -> dict[str, Array]:
    arrays = {}
    for member in archive.infolist():
        name, suffix = os.path.splitext(member.filename)
        if suffix != ".npy":
            continue
        if name in streamed and member.file_size >= LEAST_MAPPED_BYTES:
            arrays[name] = _mapped(file, member)
        else:
            arrays[name] = np.lib.format.read_array(archive.open(member), allow_pickle=False)
    return arrays


def _mapped(file: BinaryIO, member: zipfile.ZipInfo) -> Array:
    file.seek(member.header_offset)
    file.seek(sum(_MEMBER_HEADER.unpack(file.read(_MEMBER_HEADER.size))), os.SEEK_CUR)
    end = file.tell() + member.file_size
    np.lib.format.read_magic(file)
    (length,), _, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.hasobject or file.tell() + length * dtype.itemsize != end:
        raise ValueError("an array does not fill its member with numbers")
    return np.memmap(file, dtype, "r", file.tell(), length)


@contextmanager
def reporting_damage(path: FilePath) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the ZIP, JSON and NPY readers raise a dozen kinds between them
        message = f"{os.fspath(path)!r} is cut off or damaged ({error!r}). Copy it again, or save it anew."
        raise ValueError(message) from error


def field_of(fields: Any, name: str, kind: type) -> Any:
    if not isinstance(fields[name], kind):
        raise ValueError(f"{name} is not a {kind.__name__}")
    return fields[name]


def within(folder: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays of a part, under their names in the whole."""
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def inside(folder: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `within`."""
    return {name.removeprefix(f"{folder}/"): array for name, array in arrays.items() if name.startswith(f"{folder}/")}
