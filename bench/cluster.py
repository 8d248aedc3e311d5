"""Trains on a matrix as one process and as several, with a thread each: times, memory, and equal models."""

import argparse
import hashlib
import json
import shlex
import statistics
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import BIN, hardware, print_table, run_command

CASES = ["als:64", "ials:128", "bayes:64"]


@dataclass(frozen=True)
class Result:
    epoch: float  # seconds, the median
    wall: float
    peaks: list[int]  # resident bytes of each process, with the pages of mapped files
    digest: str


def read_peaks(peaks: dict[str, int], pids: Path) -> None:
    for pid in pids.read_text().split():
        with suppress(OSError):
            for line in Path(f"/proc/{pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peaks[pid] = int(line.split()[1]) * 1024


@contextmanager
def watch_peaks(pids: Path) -> Iterator[dict[str, int]]:
    """Follows the processes that list themselves in a file; they are the launcher's children, not ours."""
    peaks: dict[str, int] = {}
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            read_peaks(peaks, pids)

    pids.write_text("")
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def train(args: argparse.Namespace, processes: int, algorithm: str, rank: str, epochs: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        pids, log, model = (Path(folder, name) for name in ("pids", "log", "model.mf"))
        command = [*shlex.split(args.mpirun), "-n", processes] if processes > 1 else []
        command += ["sh", "-c", 'echo $$ >>"$0"; exec "$@"', pids, BIN / "mf-train", args.train]
        command += ["--algo", algorithm, "-k", rank, "--epochs", epochs, "--device", args.device]
        with watch_peaks(pids) as peaks:
            wall = run_command([*command, "--threads", 1, "--log", log, "-o", model]).wall
        epoch = statistics.median(json.loads(line)["seconds"] for line in log.read_text().splitlines())
        return Result(epoch, wall, list(peaks.values()), hashlib.sha256(model.read_bytes()).hexdigest())


def megabytes(peaks: list[int]) -> str:
    return "-".join(dict.fromkeys(f"{peak / 1e6:.0f}" for peak in sorted(peaks)[:1] + sorted(peaks)[-1:]))


def measure(args: argparse.Namespace, case: str) -> list[list[object]]:
    algorithm, _, rank = case.partition(":")
    rows: list[list[object]] = []
    alone = train(args, 1, algorithm, rank, args.epochs)
    for processes in [1, *args.processes]:
        result = train(args, processes, algorithm, rank, args.epochs) if processes > 1 else alone
        narrow = train(args, processes, algorithm, "1", 1)
        times = [f"{1000 * result.epoch:.0f}", f"{alone.epoch / result.epoch:.2f}"]
        times += [f"{result.wall:.1f}", f"{alone.wall / result.wall:.2f}"]
        same = "yes" if result.digest == alone.digest else "NO"
        rows.append([case, processes, *times, megabytes(result.peaks), megabytes(narrow.peaks), same])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("--processes", type=int, nargs="+", default=[8], metavar="N")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="ALGO:RANK")
    parser.add_argument("--mpirun", default="mpirun --bind-to none --oversubscribe", metavar="COMMAND")
    args = parser.parse_args()
    print(f"{hardware()}; --device {args.device}, {args.epochs} epochs")
    print("Memory is the least and the most of the processes' peaks; at rank 1, it is mostly ratings.\n")
    header = ["case", "processes", "epoch ms", "gain", "wall s", "gain", "MB", "MB at rank 1", "same model"]
    print_table(header, [row for case in args.cases for row in measure(args, case)])


if __name__ == "__main__":
    main()
