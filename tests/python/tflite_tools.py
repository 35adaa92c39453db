"""LiteRT, as the reference that the TFLite tests compare with."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_builder import pack, unpack

OPTIMIZED = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
REFERENCE = OpResolverType.BUILTIN_REF


def interpreter_for(path, kernels=OPTIMIZED):
    """A Circle file is handed to LiteRT as the TFLite file with the same tables."""
    content = path.read_bytes()
    if content[4:8] == b"CIR0":
        model = unpack(path)
        model.version = 3
        content = pack(model)
    return Interpreter(
        model_content=content,
        experimental_op_resolver_type=kernels,
        num_threads=1,
    )


def run_litert(path, inputs, kernels=OPTIMIZED):
    """Arrays go by tensor name."""
    interpreter = interpreter_for(path, kernels)
    details = interpreter.get_input_details()
    for detail in details:
        if tuple(detail["shape"]) != inputs[detail["name"]].shape:
            interpreter.resize_tensor_input(detail["index"], inputs[detail["name"]].shape)
    interpreter.allocate_tensors()
    for detail in details:
        interpreter.set_tensor(detail["index"], inputs[detail["name"]])
    interpreter.invoke()
    return {d["name"]: interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()}


def random_inputs(path, seed=0):
    random = np.random.default_rng(seed)
    return {
        detail["name"]: random.uniform(0, 1, detail["shape"]).astype(detail["dtype"])
        for detail in interpreter_for(path).get_input_details()
    }


def dataset(path, arrays):
    """Saves one sample."""
    np.savez(path, **{name: array[None] for name, array in arrays.items()})
    return path


def assert_close(found, expected, tolerance=1e-4):
    """Relative to the larger of each output's range and its largest magnitude."""
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        bound = tolerance * max(np.ptp(array), np.abs(array).max()) + 1e-6
        np.testing.assert_allclose(found[name], array, 0, bound, err_msg=name, strict=True)
