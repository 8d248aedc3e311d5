"""Prints SGD's figures for a training and a test matrix: speed, the precisions, and the CPU beside LIBMF."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from harness import gpu_memory_peak, hardware, print_table, run

QUICK = ["--lr", 0.06, "--decay", 0.6, "--lambda", 0.018, "--epochs", 8]
PUBLISHED = ["--lr", 0.01, "--decay", 0.1, "--lambda", 0.015, "--epochs", 50]  # MASCOT's
NEAR = 1.005


@dataclass(frozen=True)
class Curve:
    seconds: list[float]
    rmse: list[float]
    widened: int = 0

    def epoch_ms(self) -> str:
        return f"{1000 * statistics.mean(self.seconds):.1f}"

    def seconds_to(self, target: float) -> str:
        reached = (t for t, rmse in zip(accumulate(self.seconds), self.rmse, strict=True) if rmse <= target)
        return next((f"{t:.3f}" for t in reached), "-")


def train(args: argparse.Namespace, device: str, *flags: object) -> Curve:
    common = ["--algo", "sgd", "-k", args.rank, "--device", device, "--valid", args.test]
    output = run("mf-train", args.train, *common, *flags, "--log", "-", "-o", "/dev/null").stdout
    log = [json.loads(line) for line in output.splitlines()]
    widened = sum(len(e.get(f"widened_{side}_groups", [])) for e in log for side in ("user", "item"))
    return Curve([e["seconds"] for e in log], [e["valid_rmse"] for e in log], widened)


def speed(args: argparse.Namespace, _: Path) -> None:
    cases = [(precision, args.rank) for precision in ("fp16", "mixed", "fp32")]
    cases += [("fp16", rank) for rank in args.other_ranks]
    curves = {case: train(args, args.device, *QUICK, "--precision", case[0], "-k", case[1]) for case in cases}
    goal = args.rmse or NEAR * curves["fp32", args.rank].rmse[-1]
    rows = [[*case, c.epoch_ms(), f"{c.rmse[-1]:.4f}", c.seconds_to(goal)] for case, c in curves.items()]
    print_table(["precision", "rank", "ms an epoch", "RMSE", f"s to {goal:.4f}"], rows)


def process(args: argparse.Namespace, work: Path) -> None:
    rows = []
    for name, flags in [("defaults", []), ("8 epochs", QUICK)]:
        common = ["--algo", "sgd", "-k", args.rank, "--device", args.device]
        words = [args.train, *common, *flags, "-o", work / "m"]
        with gpu_memory_peak() as gpu_bytes:
            run("mf-train", *words)
        wall = run("mf-train", *words, repeats=3).wall
        rmse = json.loads(run("mf-eval", work / "m", args.test, "--json").stdout)["rmse"]
        rows.append([name, f"{wall:.2f}", f"{max(gpu_bytes) / 1e9:.2f}", f"{rmse:.4f}"])
    print_table(["whole process", "wall s", "GPU GB", "RMSE"], rows)


def precisions(args: argparse.Namespace, _: Path) -> None:
    rows = []
    for rounding in ("", "stochastic", "nearest"):
        for precision in ("fp16", "mixed") if rounding else ("fp32",):
            flags = ["--precision", precision, *(["--rounding", rounding] if rounding else [])]
            curve = train(args, args.device, *PUBLISHED, *flags)
            rows.append([precision, rounding, curve.epoch_ms(), f"{curve.rmse[-1]:.5f}", curve.widened])
    print_table(["precision", "rounding", "ms an epoch", "RMSE", "groups widened"], rows)


def train_libmf(args: argparse.Namespace, work: Path) -> Curve:
    """An epoch is the time between two of its lines. It takes the IDs as row numbers."""
    for name, matrix in (("train", args.train), ("test", args.test)):
        run("mf-convert", matrix, "--to", "csv", "--times", "none", "-o", work / "part.csv")
        with (work / "part.csv").open("rb") as source, (work / name).open("wb") as triples:
            source.readline()
            while block := source.read(1 << 24):
                triples.write(block.replace(b",", b" "))
    flags = ["-k", args.rank, "-t", args.libmf_epochs, "-s", args.threads, "-l2", args.libmf_lambda]
    command = [str(w) for w in (args.libmf, *flags, "-p", work / "test", work / "train", work / "model")]
    stamps, rmse = [], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
        for line in peer.stdout or []:
            if line.split()[0].isdigit():
                stamps.append(time.perf_counter())
                rmse.append(float(line.split()[2]))
            if len(rmse) == args.libmf_epochs:
                peer.kill()  # writing its model as text takes longer than the training
    return Curve([b - a for a, b in pairwise(stamps)], rmse)


def cpu(args: argparse.Namespace, work: Path) -> None:
    flags = ["--epochs", args.libmf_epochs, "--threads", args.threads]
    curves = {"mfkit, its own lambda": train(args, "cpu", *flags)}
    if args.libmf:
        curves[f"mfkit, lambda {args.libmf_lambda}"] = train(
            args, "cpu", *flags, "--lambda", args.libmf_lambda
        )
        curves[f"LIBMF, lambda {args.libmf_lambda}"] = train_libmf(args, work)
    rows = [[name, curve.epoch_ms(), f"{min(curve.rmse):.4f}"] for name, curve in curves.items()]
    print_table([f"{args.threads} threads", "ms an epoch", "best RMSE"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (speed, process, precisions, cpu)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--rank", type=int, default=128)
    parser.add_argument("--other-ranks", type=int, nargs="*", default=[32, 64, 256])
    parser.add_argument("--rmse", type=float, help=f"the error to time the way to (default: {NEAR} x fp32's)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--libmf", type=Path, help="LIBMF's own mf-train; the IDs must then be whole numbers")
    parser.add_argument("--libmf-epochs", type=int, default=10, help="for both programs, on the CPU")
    parser.add_argument("--libmf-lambda", type=float, default=0.03, help="likewise")
    args = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory(prefix="mfkit-bench-") as work:
        for name in args.parts:
            print()
            parts[name](args, Path(work))


if __name__ == "__main__":
    main()
