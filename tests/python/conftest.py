"""Fixtures for the tests that use Python libraries as oracles."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("MFKIT_BIN", ROOT / "build/bin"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a tool in the test's own folder and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run_tool(tool, *arguments, stdin=b"", status=0):
        command = [BIN / tool, *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, check=False)
        assert result.returncode == status, result.stderr.decode(errors="replace")
        return result

    return run_tool
