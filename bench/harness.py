"""What the benchmarks share: running a tool under measurement, naming the hardware and printing tables."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("MFKIT_BIN", ROOT / "build/bin"))


@dataclass(frozen=True)
class Measurement:
    wall: float  # seconds
    cpu: float  # seconds, user and system, over all threads
    peak: int  # resident bytes, with the pages of mapped files; never less than this script's own
    stdout: str
    stderr: str


def run_command(command: Sequence[object]) -> Measurement:
    """Runs a program to its end. If it fails, so does the benchmark, with the program's message."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        try:
            process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        except OSError as error:
            sys.exit(f"{words[0]}: {error.strerror}; build the tools, or set MFKIT_BIN")
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        stdout, stderr = (stream.read().decode(errors="replace") for stream in (out, err))
    if process.returncode != 0:
        sys.exit(f"{stderr}{words[0]} ended with status {process.returncode}")
    return Measurement(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, stdout, stderr)


def run(tool: str, *arguments: object, repeats: int = 1) -> Measurement:
    """Runs one of mfkit's tools, and gives the run with the median wall time."""
    runs = sorted((run_command([BIN / tool, *arguments]) for _ in range(repeats)), key=lambda m: m.wall)
    return runs[len(runs) // 2]


@contextmanager
def gpu_memory_peak() -> Iterator[list[int]]:
    """Gives a list that afterwards holds the GPU's used bytes, sampled every 5 ms; just 0 without a GPU."""
    samples = [0]
    if not shutil.which("nvidia-smi"):
        yield samples
        return
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=5"]
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            yield samples
        finally:
            watcher.terminate()
            samples += [int(mebibytes) << 20 for mebibytes in watcher.communicate()[0].split()]


def hardware() -> str:
    """The processor, how many threads this process may use, and any GPUs."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    parts = [models[0] if models else platform.machine(), f"{len(os.sched_getaffinity(0))} threads"]
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        gpus = subprocess.run(query, capture_output=True, text=True, check=False)
        parts += gpus.stdout.splitlines() if gpus.returncode == 0 else []
    return ", ".join(parts)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints a Markdown table, with the first column to the left and the others to the right."""
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for first, *rest in cells:
        padded = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print("| " + " | ".join(padded) + " |")
