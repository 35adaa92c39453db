"""Times one call of a deployed file: in ONNX Runtime for .onnx, else in LiteRT."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import peer
from bench.workloads import THREADS, WORKLOADS, channels_first

# Each runtime is imported only where it is used, so that it does not swell the other's memory.
# Arrays go by name; a model's only input takes the only array.
Inputs = dict[str, NDArray[Any]]


def array_for(name: str, inputs: Inputs) -> NDArray[Any]:
    return inputs[name] if len(inputs) > 1 else next(iter(inputs.values()))


def onnx_runtime_call(model: Path, inputs: Inputs) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = {tensor.name: array_for(tensor.name, inputs) for tensor in session.get_inputs()}
    return lambda: session.run(None, feed)


def litert_call(model: Path, inputs: Inputs) -> Callable[[], object]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=THREADS)  # with XNNPACK, by default
    interpreter.allocate_tensors()
    feed = [(t["index"], array_for(t["name"], inputs)) for t in interpreter.get_input_details()]

    def call() -> None:
        for index, array in feed:
            interpreter.set_tensor(index, array)
        interpreter.invoke()

    return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", help="an .npz file, or the workload whose sample to take")
    parser.add_argument("--seconds", type=float, default=3)
    arguments = parser.parse_args()

    is_onnx = arguments.model.suffix == ".onnx"
    if arguments.inputs in WORKLOADS:
        sample, _ = WORKLOADS[arguments.inputs].samples(1)
        inputs = {"x": channels_first(sample) if is_onnx else sample}
    else:
        inputs = dict(np.load(arguments.inputs))
    prepare = onnx_runtime_call if is_onnx else litert_call
    peer.report_step_time(prepare(arguments.model, inputs), arguments.seconds)


if __name__ == "__main__":
    main()
