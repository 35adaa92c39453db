"""What the peers share. Each runs in a process of its own, so that its peak memory is its own."""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from bench.workloads import WORKLOADS

WARM_UP_STEPS = 2
MINIMUM_STEPS = 3


def parse_arguments(description: str, path_flag: str, path_help: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument(path_flag, type=Path, metavar="FILE", help=path_help)
    return parser.parse_args()


def median_step_ms(step: Callable[[], object], seconds: float) -> float:
    for _ in range(WARM_UP_STEPS):
        step()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or len(times) < MINIMUM_STEPS:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def report_step_time(step: Callable[[], object], seconds: float) -> NoReturn:
    """Prints the median as `snugfit bench --json` does, and exits."""
    print(json.dumps({"step_ms": median_step_ms(step, seconds)}), flush=True)
    # Unloading PyTorch's libraries pages in over 100 MiB more, which is no cost of training.
    os._exit(0)
