import pytest

from evenhand.io import files as scan
from evenhand.io.formats import csv, text
from evenhand.io.reading import Reading
from evenhand.io.sources import open_source


@pytest.fixture
def save(tmp_path):
    """Write text or bytes, exactly as given, to a file."""

    def write(content, name="people.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read():
    """The requested columns of anything, as a list of rows."""

    def rows(
        data, columns=("sex", "score"), numbers=("score",), sheet=None, encoding=None, **options
    ):
        source = open_source(
            data, columns, numbers=numbers, reading=Reading(sheet, encoding), **options
        )
        return source.collect(source.frame).rows()

    return rows


@pytest.fixture(params=["at once", "streamed"])
def either_way(request, monkeypatch):
    """Run a test again with files treated as large ones: in many pieces."""
    if request.param == "streamed":
        monkeypatch.setattr(scan, "SMALL_BYTES", -1)
        monkeypatch.setattr(text, "CHUNK_BYTES", 256)
        monkeypatch.setattr(csv, "FOOT_BYTES", 128)
