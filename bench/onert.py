"""Links one C program to snugfit and to onert, and compares their results, time and memory."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench import harness
from bench.workloads import THREADS

INFERENCE = 0  # as a batch, to nnfw_steps.c


def find_onert() -> Path:
    pattern = "build/onert-venv/lib/python*/site-packages/onert/native/libonert.so"
    return next(harness.ROOT.glob(pattern), None) or sys.exit("run scripts/onert-venv first")


def link(library: Path, program: Path) -> Path:
    source = ["-std=gnu23", "-O2", "-Iinclude", "bench/nnfw_steps.c"]
    command = [os.environ.get("CC", "cc"), *source, str(library), f"-Wl,-rpath,{library.parent}"]
    subprocess.run([*command, "-o", program], cwd=harness.ROOT, check=True)
    return program


def difference(ours: harness.Run, theirs: harness.Run) -> float:
    """The largest one between their values, as a share of the largest of onert's."""
    found, expected = (np.array(json.loads(run.output)["values"]) for run in (ours, theirs))
    return float(np.abs(found - expected).max() / (np.abs(expected).max() or 1))


def measure_in_turns(
    programs: Sequence[Path], model: Path, batch: int, arguments: argparse.Namespace
) -> list[harness.Run]:
    """The round of median time, for each program. A machine's speed drifts within seconds."""
    words = [model.absolute(), arguments.seconds / arguments.rounds, batch]
    rounds = [
        [harness.measure([program, *words], {"NUM_THREADS": str(THREADS)}) for program in programs]
        for _ in range(arguments.rounds)
    ]
    by_time = (sorted(runs, key=lambda run: run.step_ms) for runs in zip(*rounds, strict=True))
    return [runs[len(runs) // 2] for runs in by_time]


def print_table(programs: Sequence[Path], batch: int, arguments: argparse.Namespace) -> None:
    print("Inference\n" if batch == INFERENCE else f"An Adam step of {batch}\n")
    titles = [(f"snugfit, {unit}", f"onert, {unit}", "ratio") for unit in ("ms", "MiB")]
    harness.print_heading("model", *titles[0], *titles[1], "difference")
    speeds, sizes = [], []
    for model in arguments.models:
        try:
            theirs, ours = measure_in_turns(programs, model, batch, arguments)
        except harness.RunError as error:
            print(error, file=sys.stderr)
            continue
        speeds.append(theirs.step_ms / ours.step_ms)
        sizes.append(theirs.peak_mib / ours.peak_mib)
        harness.print_row(
            model.stem,
            *(harness.format_ms(run.step_ms) for run in (ours, theirs)),
            f"{speeds[-1]:.1f}x",
            *(f"{run.peak_mib:.1f}" for run in (ours, theirs)),
            f"{sizes[-1]:.1f}x",
            f"{difference(ours, theirs):.0e}",
        )
    if speeds:
        speed, size = map(statistics.geometric_mean, (speeds, sizes))
        print(f"\nGeometric means of the ratios: {speed:.1f}x in time, {size:.1f}x in memory\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help=".tflite and .circle files")
    parser.add_argument(
        "--batch", nargs="+", type=int, default=[INFERENCE, 8], help="of each table; 0 infers"
    )
    parser.add_argument("--seconds", type=float, default=1, help="of each timing, in all")
    parser.add_argument("--rounds", type=int, default=3, help="of each timing")
    arguments = parser.parse_args()

    libraries = {"onert": find_onert(), "snugfit": harness.SNUGFIT.with_name("libsnugfit_nnfw.so")}
    with tempfile.TemporaryDirectory() as folder:
        programs = [link(library, Path(folder, name)) for name, library in libraries.items()]
        for batch in arguments.batch:
            print_table(programs, batch, arguments)


if __name__ == "__main__":
    main()
