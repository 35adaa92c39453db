"""Times `snugfit plan` on a folder of allocation problems: as given, shuffled and reversed.

python3 bench/planner.py FOLDER --capacity 1048576
"""

import argparse
import csv
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Block(NamedTuple):
    id: str
    lower: int
    upper: int
    size: int


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def to_block(row: dict[str, str]) -> Block:
    return Block(row["id"], int(row["lower"]), int(row["upper"]), int(row["size"]))


def variants(blocks: list[Block], seed: int) -> dict[str, list[Block]]:
    end = max(block.upper for block in blocks)
    return {
        "as given": blocks,
        "shuffled": random.Random(seed).sample(blocks, len(blocks)),
        "reversed": [b._replace(lower=end - b.upper, upper=end - b.lower) for b in blocks],
    }


def check(blocks: list[Block], solution: list[dict[str, str]], capacity: int) -> None:
    if [to_block(row) for row in solution] != blocks:
        sys.exit("the solution's rows are not the problem's")
    placed = [(to_block(row), int(row["offset"])) for row in solution]
    if not all(0 <= offset <= capacity - block.size for block, offset in placed):
        sys.exit("a block lies outside the capacity")
    for (a, at_a), (b, at_b) in itertools.combinations(placed, 2):
        live_together = max(a.lower, b.lower) < min(a.upper, b.upper)
        if live_together and max(at_a, at_b) < min(at_a + a.size, at_b + b.size):
            sys.exit(f"blocks {a.id} and {b.id} overlap")


def seconds_to_solve(snugfit: str, blocks: list[Block], capacity: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        problem, solution = Path(folder, "problem.csv"), Path(folder, "solution.csv")
        with problem.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([Block._fields, *blocks])
        options = ["--capacity", str(capacity), "--output", str(solution), "--json"]
        start = time.perf_counter()
        output = subprocess.check_output([snugfit, "plan", str(problem), *options])
        seconds = time.perf_counter() - start
        check(
            blocks,
            read_rows(solution),
            min(capacity, json.loads(output)["arena_bytes"]),
        )
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--capacity", type=int, required=True)
    parser.add_argument("--snugfit", default="build/release/snugfit")
    parser.add_argument("--seed", type=int, default=0, help="for the shuffle")
    args = parser.parse_args()
    paths = sorted(args.folder.glob("*.csv"))
    if not paths:
        sys.exit(f"{args.folder} holds no .csv file")

    totals: dict[str, float] = {}
    for path in paths:
        blocks = [to_block(row) for row in read_rows(path)]
        print(f"{path.name:20} {len(blocks):6} blocks", end="")
        for name, variant in variants(blocks, args.seed).items():
            seconds = seconds_to_solve(args.snugfit, variant, args.capacity)
            totals[name] = totals.get(name, 0) + seconds
            print(f"   {name} {seconds:.3f} s", end="")
        print()
    print(f"{'total':34}" + "".join(f"   {name} {s:.3f} s" for name, s in totals.items()))


if __name__ == "__main__":
    main()
