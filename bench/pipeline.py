"""Times Makefile.data from a ratings file to its targets, starting from an empty folder each time."""

import argparse
import os
import tempfile
from pathlib import Path

from harness import BIN, ROOT, Measurement, hardware, print_table, run_command


def make(data: Path, words: list[str]) -> Measurement:
    with tempfile.TemporaryDirectory(prefix="mfkit-bench-") as out:
        return run_command(
            ["make", "-f", ROOT / "Makefile.data", f"BIN={BIN}", f"DATA={data}", f"OUT={out}", *words]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("words", nargs="*", help="make's variables and targets, as in RANK=32 report")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    for name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS"):
        os.environ.pop(name, None)
    runs = [make(args.data, args.words) for _ in range(args.repeats)]
    print(
        f"{args.data}: {args.data.stat().st_size / 1e6:,.0f} MB; make {' '.join(args.words)}\n{hardware()}\n"
    )
    rows = [[turn, f"{m.wall:.2f}", f"{m.cpu:.2f}", f"{m.peak / 1e6:,.0f}"] for turn, m in enumerate(runs, 1)]
    print_table(["run", "wall s", "CPU s", "peak MB"], rows)
    for line in runs[-1].stdout.splitlines():
        if line.startswith(("rmse", "ndcg")):
            print("\n{} {}".format(*line.split()))


if __name__ == "__main__":
    main()
