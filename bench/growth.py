"""Trains lists with no flags on a synthetic shape and on a tenth of it, to see how time and memory grow."""

import argparse
import tempfile
from pathlib import Path

from harness import gpu_memory_peak, hardware, print_table, run
from shapes import SHAPES


def measure(data: Path, sizes: list[int]) -> list[object]:
    users, items, entries = sizes
    run("mf-synth", "--n-users", users, "--n-items", items, "--n-entries", entries, "--no-times", "-o", data)
    with gpu_memory_peak() as used:
        train = run("mf-train", data, "--task", "lists", "-o", "/dev/null")
    figures = [train.wall, train.peak / 1e9, max(used) / 1e9]
    return [*(f"{size:,}" for size in sizes), *(f"{figure:.1f}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=list(SHAPES), default="yahoo")
    parser.add_argument("--work", type=Path, help="where to put the temporary folder")
    args = parser.parse_args()
    shape = SHAPES[args.shape]
    sizes = [shape.users, shape.items, shape.entries]
    with tempfile.TemporaryDirectory(prefix="mfkit-bench-", dir=args.work) as work:
        rows = [measure(Path(work, "data.mf"), [size // part for size in sizes]) for part in (10, 1)]
    print(f"{hardware()}; the whole process, search included\n")
    print_table(["users", "items", "entries", "wall s", "peak GB", "GPU GB"], rows)


if __name__ == "__main__":
    main()
