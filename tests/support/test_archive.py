import json
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from foci._support import archive

STORED = archive.Stored("thing", {"name": "São Paulo", "cost": 0.1 + 0.2}, {"a/b": np.arange(6.0).reshape(2, 3)})


def write_archive(path, header, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("foci.json", json.dumps(header))
    return path


def test_a_file_reads_back_exactly_and_opens_with_numpy(tmp_path):
    path = tmp_path / "a [1] *.foci"
    archive.write(path, STORED)
    kind, fields, arrays, _ = archive.read(path)
    assert (kind, fields, list(arrays)) == ("thing", STORED.fields, ["a/b"])
    np.testing.assert_array_equal(arrays["a/b"], STORED.arrays["a/b"])
    with np.load(path) as opened:
        np.testing.assert_array_equal(opened["a/b"], STORED.arrays["a/b"])


def test_every_cut_is_noticed(tmp_path):
    path = tmp_path / "file"
    archive.write(path, STORED)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut off" if length >= 39 else "not a foci file"):
            archive.read(path)


def test_every_flipped_bit_is_noticed_or_harmless(tmp_path):
    # The last array is longer than the ZIP reader's buffer, and two names are one bit apart.
    arrays = {"a0": np.arange(2), "a1": np.ones(2), "long": np.zeros(1100)}
    path = tmp_path / "file"
    archive.write(path, STORED._replace(arrays=arrays))
    whole = path.read_bytes()
    zeros = range(whole.index(bytes(8800)) + 8, whole.index(bytes(8800)) + 8792)
    with path.open("rb+", buffering=0) as file:
        for offset in set(range(len(whole))).difference(zeros):
            for bit in range(8):
                file.seek(offset)
                file.write(bytes([whole[offset] ^ 1 << bit]))
                with suppress(ValueError):
                    kind, fields, found, _ = archive.read(path)
                    assert (kind, fields, list(found)) == (STORED.kind, STORED.fields, list(arrays))
                    for name, array in arrays.items():
                        np.testing.assert_array_equal(found[name], array, strict=True)
            file.seek(offset)
            file.write(whole[offset : offset + 1])


def test_a_changed_byte_in_an_array_is_noticed(tmp_path):
    path = tmp_path / "file"
    archive.write(path, STORED)
    path.write_bytes(path.read_bytes().replace(np.float64(5).tobytes(), np.float64(6).tobytes()))
    with pytest.raises(ValueError, match="damaged"):
        archive.read(path)


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", a=np.arange(3))
    (tmp_path / "table.csv").write_text("x,y\n" * 100)
    (tmp_path / "object.pickle").write_bytes(pickle.dumps(STORED.fields))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not a foci file"):
            archive.read(path)


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        archive.read(write_archive(tmp_path / "file", {"version": 99}))


@pytest.mark.parametrize("header", [[], {}, {"version": "1"}, {"version": 1, "kind": "thing", "fields": 3}])
def test_a_malformed_header_is_damage(tmp_path, header):
    with pytest.raises(ValueError, match="damaged"):
        archive.read(write_archive(tmp_path / "file", header))


def test_compressed_members_are_refused(tmp_path):
    path = write_archive(tmp_path / "file", {"version": 1, "kind": "thing", "fields": {}}, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        archive.read(path)


def test_pickled_arrays_are_not_read(tmp_path):
    path = write_archive(tmp_path / "file", {"version": 1, "kind": "thing", "fields": {}})
    with zipfile.ZipFile(path, "a") as zipped, zipped.open("a.npy", "w") as member:
        np.save(member, np.array([{}]))
    with pytest.raises(ValueError, match="allow_pickle"):
        archive.read(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    archive.write(path, STORED)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="allow_pickle"):
        archive.write(path, STORED._replace(arrays={"a": np.array([{}])}))
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    path.write_text("old")
    path.chmod(0o600)
    link.symlink_to(path)
    with archive.replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_places_that_cannot_take_a_file_are_named(tmp_path):
    with pytest.raises(ValueError, match="folder does not exist"):
        archive.write(tmp_path / "missing" / "file", STORED)
    with pytest.raises(ValueError, match="not a regular file"):
        archive.write(tmp_path, STORED)
