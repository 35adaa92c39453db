"""Times one sample through a deployed file: in ONNX Runtime for .onnx, else in LiteRT."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench import peer
from bench.workloads import THREADS, WORKLOADS, channels_first

# Each runtime is imported only where it is used, so that it does not swell the other's memory.


def onnx_runtime_call(model: Path, sample: NDArray[Any]) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: channels_first(sample)}
    return lambda: session.run(None, feed)


def litert_call(model: Path, sample: NDArray[Any]) -> Callable[[], object]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=THREADS)  # with XNNPACK, by default
    interpreter.allocate_tensors()
    index = interpreter.get_input_details()[0]["index"]

    def call() -> None:
        interpreter.set_tensor(index, sample)
        interpreter.invoke()

    return call


def main() -> None:
    arguments = peer.parse_arguments(__doc__, "model", "the workload's deployed file")
    sample, _ = WORKLOADS[arguments.workload].samples(1)
    prepare = onnx_runtime_call if arguments.model.suffix == ".onnx" else litert_call
    peer.report_step_time(prepare(arguments.model, sample), arguments.seconds)


if __name__ == "__main__":
    main()
