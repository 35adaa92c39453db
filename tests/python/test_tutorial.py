"""The tutorial's commands work as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from bench.fashion_data import SOURCE


@pytest.mark.skipif(not SOURCE.is_dir(), reason="dataset-fashion-mnist is absent")
def test_the_tutorial_takes_pictures_to_a_tuned_model(snugfit, tmp_path):
    for name in ["bench", "examples"]:
        (tmp_path / name).symlink_to(ROOT / name)
    programs = [Path(snugfit.path).absolute().parent, Path(sys.executable).parent]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, [*programs, os.environ["PATH"]]))}
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    printed = [
        subprocess.check_output(["bash", "-ec", block], cwd=tmp_path, env=environment, text=True)
        for block in blocks
    ]
    _, trained, judged, classified = printed
    assert "saved build/shoes.tflite" in trained
    assert float(re.search(r"accuracy ([\d.]+)%", judged)[1]) > 85
    assert re.findall(r"^\d (\w+)", judged, re.MULTILINE) == ["boot", "sandal", "sneaker"] * 2
    assert classified.splitlines()[0].endswith("sneaker")
