"""Times snugfit beside its peers in one run, and prints a Markdown table."""

import argparse
import os
import statistics
import sys
from pathlib import Path

from bench import chart, harness
from bench.harness import Run
from bench.workloads import THREADS, WORKLOADS, Workload

TRAINING_PEERS = {"PyTorch": "torch", "TensorFlow": "tensorflow"}
INFERENCE_PEERS = {"ONNX Runtime": "onnx", "LiteRT": "tflite"}
AVX2_ONLY = {
    "SNUGFIT_SIMD": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def training_peers(precision: str) -> dict[str, str]:
    return TRAINING_PEERS | ({"PyTorch bf16": "torch_bf16"} if precision == "bf16" else {})


def time_workload(workload: Workload, arguments: argparse.Namespace) -> list[Run]:
    """snugfit's run, then each peer's."""
    duration = ["--seconds", arguments.seconds]
    flags = [*duration, "--precision", arguments.precision]
    model = harness.deployed_file(workload, arguments.format, arguments.models)
    if not arguments.inference:
        peers = training_peers(arguments.precision).values()
        return [
            harness.run_snugfit("bench", model, *harness.training_flags(workload), *flags),
            *(harness.run_peer(name, workload.name, *duration) for name in peers),
        ]
    files = [
        harness.deployed_file(workload, file_format, arguments.models)
        for file_format in INFERENCE_PEERS.values()
    ]
    return [
        harness.run_snugfit("bench", model, "--inference", *flags),
        *(harness.run_peer("inference", file, workload.name, *duration) for file in files),
    ]


def main() -> int:
    parser = harness.make_parser(__doc__, WORKLOADS)
    parser.add_argument("--inference", action="store_true", help="time one sample's forward pass")
    parser.add_argument(
        "--precision",
        choices=["fp32", "bf16"],
        default="fp32",
        help="snugfit's; bf16 adds PyTorch's bfloat16 mode to the training peers",
    )
    parser.add_argument("--avx2", action="store_true", help="keep every trainer from AVX-512")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the times as an SVG")
    arguments = parser.parse_args()
    if arguments.avx2:
        if arguments.inference:
            parser.error("the inference peers cannot be limited to AVX2")
        os.environ.update(AVX2_ONLY)

    peers = INFERENCE_PEERS if arguments.inference else training_peers(arguments.precision)
    runtimes = ["snugfit bf16" if arguments.precision == "bf16" else "snugfit", *peers]
    task = "Inference" if arguments.inference else "One Adam step"
    print(f"{task} on {THREADS} threads, in float32 unless marked bf16.")
    print(f"snugfit reads .{arguments.format} files.")
    print("Median times, and each process's peak resident memory (a peer's includes Python).\n")
    harness.print_heading(
        "workload",
        "batch",
        *(f"{name}, ms" for name in runtimes),
        "faster peer / snugfit",
        *(f"{name}, MiB" for name in runtimes),
    )

    ratios, failures, times = [], [], {}
    for name in arguments.workloads:
        workload = WORKLOADS[name]
        try:
            runs = time_workload(workload, arguments)
        except harness.RunError as error:
            print(error, file=sys.stderr)
            failures.append(name)
            continue
        times[name] = [run.step_ms for run in runs]
        ratios.append(min(run.step_ms for run in runs[1:]) / runs[0].step_ms)
        harness.print_row(
            name,
            "1" if arguments.inference else str(workload.batch),
            *(harness.format_ms(run.step_ms) for run in runs),
            f"{ratios[-1]:.2f}x",
            *(f"{run.peak_mib:.0f}" for run in runs),
        )

    if ratios:
        print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}x")
    if arguments.chart:
        arguments.chart.write_text(chart.render(runtimes, times))
    if failures:
        print(f"\nFailed, and so left out: {', '.join(failures)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
