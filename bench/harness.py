"""Runs snugfit and its peers as child processes, and measures them all alike."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.workloads import THREADS, Workload

ROOT = Path(__file__).resolve().parent.parent
SNUGFIT = Path(os.environ.get("SNUGFIT", ROOT / "build/release/snugfit")).absolute()
EXPORTERS = {"tflite": "tensorflow", "onnx": "torch"}

# A malloc that keeps its pages halves some of PyTorch's times. snugfit runs without it.
PEER_ENVIRONMENT = {
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TOP_PAD_": "268435456",
}


class RunError(Exception):
    """A child process failed. The message ends in what it said."""


@dataclass(frozen=True)
class Run:
    output: str
    peak_mib: float
    seconds: float  # from the process's start to its exit

    @property
    def step_ms(self) -> float:
        return float(json.loads(self.output)["step_ms"])


def keep_to_cores() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])


def become_peer(module: str) -> None:
    """Sets this process up as run_peer() would, for which it has to start again."""
    if PEER_ENVIRONMENT.keys() - os.environ.keys():
        keep_to_cores()
        command = [sys.executable, "-m", module, *sys.argv[1:]]
        os.execve(sys.executable, command, os.environ | PEER_ENVIRONMENT)
    for name in PEER_ENVIRONMENT:
        del os.environ[name]  # so that snugfit runs without it


def measure(command: Sequence[object], environment: Mapping[str, str]) -> Run:
    """Runs a command on THREADS cores, however many the machine has."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as usage:
        # A child forked from here would start with this interpreter's memory as its peak.
        child = subprocess.run(
            ["/usr/bin/time", "--format=%M %e", f"--output={usage.name}", *words],
            cwd=ROOT,
            env={**os.environ, **environment},
            preexec_fn=keep_to_cores,
            capture_output=True,
            text=True,
            check=False,
        )
        if child.returncode != 0:
            said = (child.stdout + child.stderr)[-2000:].strip()
            raise RunError(f"{' '.join(words)} exited with {child.returncode}:\n{said}")
        peak_kib, seconds = map(float, usage.read().split())
        return Run(child.stdout, peak_kib / 1024, seconds)


def run_snugfit(*arguments: object) -> Run:
    return measure([SNUGFIT, *arguments, "--threads", THREADS, "--json"], {})


def run_peer(name: str, *arguments: object) -> Run:
    command = [sys.executable, "-m", f"bench.peer_{name}", *arguments]
    return measure(command, PEER_ENVIRONMENT)


def training_flags(workload: Workload) -> list[object]:
    return ["--batch", workload.batch, "--optimizer", "adam"]


def deployed_file(workload: Workload, file_format: str, folder: Path) -> Path:
    """The workload as a deployed file, exported unless `folder` already has it."""
    path = folder.absolute() / f"{workload.name}.{file_format}"
    if not path.exists():
        print(f"exporting {path}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{path.name}")
        run_peer(EXPORTERS[file_format], workload.name, "--export", partial)
        partial.rename(path)
    return path


def make_parser(description: str, names: Collection[str]) -> argparse.ArgumentParser:
    def known_name(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(names)}")
        return name

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "workloads", nargs="*", type=known_name, default=list(names), help=", ".join(names)
    )
    parser.add_argument("--format", choices=EXPORTERS, default="tflite", help="snugfit's input")
    parser.add_argument("--seconds", type=float, default=3, help="how long each timing lasts")
    parser.add_argument(
        "--models", type=Path, default=ROOT / "build/models", help="where exports are kept"
    )
    return parser


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


def format_ms(milliseconds: float) -> str:
    return f"{milliseconds:.3g}" if milliseconds < 100 else f"{milliseconds:.0f}"
