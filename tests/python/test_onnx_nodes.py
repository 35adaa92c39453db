"""The node tests that the onnx package ships: each gives the right answer or is refused by name."""

import functools
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_tools import refusal, run_peer

CASES = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
NAMES = sorted(case.name for case in CASES.iterdir())

# Refusals that depend on an input's value, which `inspect` does not list.
REFUSED_WHEN_RUN = re.compile(r"test_training_dropout(_default)?(_mask)?")
# Their recorded results wrap around where the standard, and ONNX Runtime, saturate.
WRAPS = re.compile(r"(test_qlinearmatmul_.D_int8)_float\d+")


def read_tensors(name, kind, infos):
    folder = CASES / name / "test_data_set_0"
    return {
        info.name: numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{index}.pb"))
        for index, info in enumerate(infos)
    }


@functools.cache
def unsupported(snugfit, name):
    return snugfit("inspect", CASES / name / "model.onnx")["unsupported"]


@pytest.mark.parametrize("name", NAMES)
def test_node(snugfit, name):
    path = CASES / name / "model.onnx"
    graph = onnx.load(path).graph
    if lines := unsupported(snugfit, name):
        for line in lines:
            assert re.match(r"[\w.]+ \(node \d+, '.*'\): |(in|out)put '.*': ", line)
        return

    inputs = read_tensors(name, "input", graph.input)
    if REFUSED_WHEN_RUN.fullmatch(name):
        assert re.search(rf"{graph.node[0].op_type} \(node 0", refusal(snugfit, path, inputs))
        return

    found = snugfit.run(path, inputs)
    recorded = read_tensors(name, "output", graph.output)
    if match := WRAPS.fullmatch(name):
        twin = f"{match[1]}_float32"
        recorded = run_peer(CASES / twin / "model.onnx", read_tensors(twin, "input", graph.input))
    for output, expected in recorded.items():
        assert (found[output].dtype, found[output].shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind != "f":
            np.testing.assert_array_equal(found[output], expected)
        else:
            # The suite's own bounds, widened for the rounding in its float16 and its sums.
            rtol = 4e-3 if expected.dtype == np.float16 else 1e-3
            atol = 1e-7 + 1e-6 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(found[output], expected, rtol=rtol, atol=atol)


def test_few_are_refused(snugfit):
    refused = [n for n in NAMES if unsupported(snugfit, n) or REFUSED_WHEN_RUN.fullmatch(n)]
    assert len(NAMES) - len(refused) >= 1364
