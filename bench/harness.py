"""What the benchmarks share: running a tool under measurement, naming the hardware and printing tables."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("MFKIT_BIN", ROOT / "build/bin"))
DATA = Path(os.environ.get("MFKIT_DATA", ROOT / "data"))
SKIPPED = 77  # the exit status of a benchmark that could measure nothing


@dataclass(frozen=True)
class Measurement:
    wall: float  # seconds
    cpu: float  # seconds, user and system, over all threads
    peak: int  # resident bytes, with the pages of mapped files; never less than this script's own
    stdout: str
    stderr: str


def run_pipe(*commands: Sequence[object]) -> list[Measurement]:
    """Runs programs to their end, each reading the one before. If one fails, so does the benchmark."""
    with ExitStack() as files:
        out, *errs = (files.enter_context(tempfile.TemporaryFile()) for _ in range(len(commands) + 1))
        start = time.perf_counter()
        processes: list[subprocess.Popen[bytes]] = []
        for place, (command, err) in enumerate(zip(commands, errs, strict=True), 1):
            source = processes[-1].stdout if processes else None
            sink = out if place == len(commands) else subprocess.PIPE
            words = [str(word) for word in command]
            try:
                processes.append(
                    subprocess.Popen(words, stdin=source or subprocess.DEVNULL, stdout=sink, stderr=err)
                )
            except OSError as error:
                sys.exit(f"{words[0]}: {error.strerror}; build the tools, or set MFKIT_BIN")
            if source:
                source.close()
        runs = [finish(process, start, out, err) for process, err in zip(processes, errs, strict=True)]
    for command, process in zip(commands, processes, strict=True):
        if process.returncode != 0:
            sys.exit(f"{''.join(m.stderr for m in runs)}{command[0]} ended with status {process.returncode}")
    return runs


def finish(process: "subprocess.Popen[bytes]", start: float, out: IO[bytes], err: IO[bytes]) -> Measurement:
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    stdout, stderr = "" if process.stdout else read_back(out), read_back(err)
    return Measurement(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, stdout, stderr)


def read_back(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def run_command(command: Sequence[object]) -> Measurement:
    return run_pipe(command)[0]


def run(tool: str, *arguments: object, repeats: int = 1) -> Measurement:
    """Runs one of mfkit's tools, and gives the run with the median wall time."""
    runs = sorted((run_command([BIN / tool, *arguments]) for _ in range(repeats)), key=lambda m: m.wall)
    return runs[len(runs) // 2]


def has_data(*names: str) -> bool:
    """Whether these public files are there; if not, says that they are skipped."""
    missing = [name for name in names if not (DATA / name).exists()]
    for name in missing:
        print(f"SKIPPED: there is no {DATA / name}; set MFKIT_DATA (docs/benchmarks.md)")
    return not missing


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
