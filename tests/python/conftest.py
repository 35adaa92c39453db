import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


class Program:
    """The command line, called with --json."""

    path = os.environ.get("SNUGFIT", ROOT / "build/release/snugfit")

    def call(self, *arguments):
        """The exit code and the printed object."""
        command = [self.path, *map(str, arguments), "--json"]
        done = subprocess.run(command, capture_output=True, timeout=600, check=False)
        assert done.returncode >= 0, f"killed by signal {-done.returncode}: {done.stderr}"
        return done.returncode, json.loads(done.stdout)

    def __call__(self, *arguments):
        code, result = self.call(*arguments)
        assert code == 0, result
        return result

    def fails(self, *arguments, code=2):
        """The message of a command that must exit with `code`."""
        found, result = self.call(*arguments)
        assert found == code, result
        return result["error"]

    def run(self, model, inputs, *flags):
        """The model's outputs, by name."""
        with tempfile.TemporaryDirectory() as folder:
            x, y = Path(folder, "x.npz"), Path(folder, "y.npz")
            np.savez(x, **inputs)
            self("run", model, "--input", x, "--output", y, *flags)
            with np.load(y) as outputs:
                return dict(outputs)


@pytest.fixture(scope="session")
def snugfit():
    return Program()
