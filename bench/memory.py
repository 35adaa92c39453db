"""Measures snugfit's peak resident memory and step time, without a budget and within one."""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import harness
from bench.workloads import LEARNING_RATE, WORKLOADS, Workload, channels_first

TRAINING_STEPS = 3


@dataclass(frozen=True)
class Goal:
    unbudgeted_mib: int  # the most that a run without --memory should take
    budget_mib: int  # a --memory that must work
    slowdown: float  # the most that this budget should cost in step time


GOALS = {
    "mlp": Goal(24, 16, 1.35),
    "dscnn": Goal(24, 16, 1.35),
    "resnet8": Goal(24, 16, 1.35),
    "mobilenet_v2": Goal(160, 80, 1.35),
    "resnet18": Goal(400, 208, 1.6),
}


@dataclass(frozen=True)
class Cost:
    train_mib: float  # the whole command: loading, data, training, validation and saving
    bench_mib: float
    step_ms: float

    def fits(self, limit_mib: int) -> bool:
        return max(self.train_mib, self.bench_mib) <= limit_mib

    def cells(self) -> list[str]:
        return [f"{self.train_mib:.1f} / {self.bench_mib:.1f}", harness.format_ms(self.step_ms)]


def measure_cost(workload: Workload, arguments: argparse.Namespace, *budget: str) -> Cost:
    model = harness.deployed_file(workload, arguments.format, arguments.models)
    flags = [*harness.training_flags(workload), *budget]
    inputs, labels = workload.samples(TRAINING_STEPS * workload.batch)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.npz")
        np.savez(data, x=channels_first(inputs) if arguments.format == "onnx" else inputs, y=labels)
        files = ["--data", data, "--val", data, "--out", Path(folder, model.name)]
        # Made-up labels may validate worse after training; --force saves all the same.
        schedule = ["--steps", TRAINING_STEPS, "--lr", LEARNING_RATE, "--force"]
        train = harness.run_snugfit("train", model, *files, *schedule, *flags)
    bench = harness.run_snugfit("bench", model, "--seconds", arguments.seconds, *flags)
    return Cost(train.peak_mib, bench.peak_mib, bench.step_ms)


def report(name: str, arguments: argparse.Namespace) -> list[str]:
    """Prints a workload's row, and returns the goals that it missed."""
    goal = GOALS[name]
    budget = f"{goal.budget_mib}M"
    free = measure_cost(WORKLOADS[name], arguments)
    bound = measure_cost(WORKLOADS[name], arguments, "--memory", budget)
    slowdown = bound.step_ms / free.step_ms
    harness.print_row(name, *free.cells(), budget, *bound.cells(), f"{slowdown:.2f}x")
    checks = {
        f"{goal.unbudgeted_mib} MiB without a budget": free.fits(goal.unbudgeted_mib),
        f"its budget of {budget}": bound.fits(goal.budget_mib),
        f"a slowdown of {goal.slowdown}x": slowdown <= goal.slowdown,
    }
    return [f"{name} exceeds {limit}" for limit, holds in checks.items() if not holds]


def main() -> int:
    arguments = harness.make_parser(__doc__, GOALS).parse_args()
    cost_titles = ["peak of train / bench, MiB", "step, ms"]
    harness.print_heading("workload", *cost_titles, "`--memory`", *cost_titles, "slowdown")
    misses = []
    for name in arguments.workloads:
        try:
            misses += report(name, arguments)
        except harness.RunError as error:
            misses.append(f"{name} failed: {error}")
    print("\n" + ("\n".join(misses) or "Every goal is met."))
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
