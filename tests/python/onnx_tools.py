"""Small ONNX models written as text, and the two runtimes that the tests compare."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def normal(*shape, seed=0, scale=1.0):
    return (np.random.default_rng([seed, *shape]).standard_normal(shape) * scale).astype(np.float32)


def write_model(path, text, weights=None, opset=17, ir_version=9, **save_options):
    """Saves a graph in ONNX's text syntax, with `weights` as its initializers."""
    header = f'<ir_version: {ir_version}, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} model {text}")
    for name, array in (weights or {}).items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    onnx.save(model, path, **save_options)
    return path


def read_weights(path):
    return {t.name: numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}


def random_inputs(path, seed=0):
    """Normal floats for each input, with size 1 for each symbolic axis."""
    graph = onnx.load(path).graph
    stored = {tensor.name for tensor in graph.initializer}
    inputs = {}
    for index, info in enumerate(graph.input):
        if info.name not in stored:
            tensor = info.type.tensor_type
            shape = [dim.dim_value or 1 for dim in tensor.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            inputs[info.name] = normal(*shape, seed=100 * seed + index).astype(dtype)
    return inputs


def run_peer(path, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def train(snugfit, model, data, out, *flags):
    """`snugfit` may also be `snugfit.fails`."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "data.npz"), **data)
        return snugfit("train", model, "--data", Path(folder, "data.npz"), "--out", out, *flags)


def refusal(snugfit, model, inputs):
    """The message with which running the model fails."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "x.npz"), **inputs)
        return snugfit.fails("run", model, "--input", Path(folder, "x.npz"))


def assert_close(found, expected, tolerance=1e-4):
    """Each output must agree to `tolerance` of the larger of its range and its magnitude."""
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape), name
        wide = array.astype(np.float64)
        scale = max(np.ptp(wide), np.abs(wide).max()) if wide.size else 0
        np.testing.assert_allclose(
            found[name], wide, rtol=0, atol=tolerance * scale + 1e-6, err_msg=name
        )
