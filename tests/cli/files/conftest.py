import pytest

from foci.cli.files.options import ReadOptions
from foci.cli.files.reading import read_dataset
from foci.cli.files.source import Source
from foci.cli.files.workspace import open_workspace


@pytest.fixture(scope="module")
def workspace():
    with open_workspace(1) as workspace:
        yield workspace


@pytest.fixture
def read(tmp_path, monkeypatch, workspace):
    """Reads text or bytes as a file of this name; with no content, the file already there."""
    monkeypatch.chdir(tmp_path)

    def read(content=None, name="data.csv", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(Source((tmp_path / name).relative_to(tmp_path), ReadOptions(**options), workspace), {})

    return read
