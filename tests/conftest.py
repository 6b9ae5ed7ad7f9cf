from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables and R's results, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs the reference data, which is not distributed with the project")
    return folder


@pytest.fixture
def small_runs(monkeypatch):
    """Reads files in runs of a few dozen rows, as if they were large."""
    monkeypatch.setattr("posteriori.files.delimited.ROWS_IN_A_RUN", 23)
    monkeypatch.setattr("posteriori.files.opening.BLOCK", 2000)
    monkeypatch.setattr("posteriori.files.excel._CELLS_IN_A_RUN", 150)
    monkeypatch.setattr("posteriori.files.typed._JSON_CELLS", 150)
    monkeypatch.setattr("posteriori.files.typed._PARQUET_CELLS", 150)


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a new file, and returns its path."""

    def write(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
