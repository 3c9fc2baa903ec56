"""foci's one file format: a ZIP archive of a JSON header and NumPy arrays, with no pickle."""

import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from foci._support.arrays import Array

FORMAT_VERSION = 2
"""The newest that can be read. A file is written in the oldest version that holds it."""
_HEADER = "foci.json"
_MEMBER_COUNT_FROM_END = -12  # where a ZIP file with no comment has it, in two bytes
_BYTES_AT_ONCE = 1 << 20

FilePath = str | os.PathLike[str]


class Stored(NamedTuple):
    kind: str
    """What the file holds, such as "certificate"."""
    fields: Mapping[str, Any]
    arrays: Mapping[str, Array]
    version: int = 1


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
    # A bare ZipInfo has a constant date, so equal contents give equal files.
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=2, allow_nan=False))
        for name, array in stored.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read(path: FilePath) -> Stored:
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        # The header is the first member, and ZIP puts a member's name 30 bytes in.
        if file.read(30 + len(_HEADER))[30:] != _HEADER.encode():
            raise ValueError(f"{name} is not a foci file. Give one that `save` wrote.")
        with reporting_damage(path):
            archive = zipfile.ZipFile(file)
            _check_whole(archive, file)
            header = json.loads(archive.read(_HEADER))
            is_newer = header["version"] > FORMAT_VERSION
        if is_newer:
            raise ValueError(
                f"{name} has format version {header['version']}, and this foci reads up to {FORMAT_VERSION}. "
                "Upgrade foci."
            )
        with reporting_damage(path):
            members = [member for member in archive.namelist() if member.endswith(".npy")]
            arrays = {
                member.removesuffix(".npy"): np.lib.format.read_array(archive.open(member), allow_pickle=False)
                for member in members
            }
            return Stored(str(header["kind"]), dict(header["fields"]), arrays)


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


@contextmanager
def reporting_damage(path: FilePath) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the ZIP, JSON and NPY readers raise a dozen kinds between them
        message = f"{os.fspath(path)!r} is cut off or damaged ({error!r}). Copy it again, or save it anew."
        raise ValueError(message) from error
