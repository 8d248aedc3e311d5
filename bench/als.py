"""Prints the time of an iteration of als, ials and bayes on a training matrix, and the RMSE on a test one."""

import argparse
import json
import statistics

from harness import gpu_memory_peak, hardware, print_table, run

CASES = [f"als:{rank}" for rank in (64, 100, 128, 256)] + [
    "ials:128",
    "ials:512",
    "ials:1024",
    "bayes:64",
    "bayes:128",
]


def measure(args: argparse.Namespace, case: str) -> list[object]:
    algorithm, _, rank = case.partition(":")
    flags = ["--algo", algorithm, "-k", rank, "--epochs", args.epochs, "--device", args.device]
    if algorithm != "ials":
        flags += ["--valid", args.test]
    with gpu_memory_peak() as used:
        result = run("mf-train", args.train, *flags, *args.flags.split(), "--log", "-", "-o", "/dev/null")
    log = [json.loads(line) for line in result.stdout.splitlines()]
    milliseconds = 1000 * statistics.median(epoch["seconds"] for epoch in log)
    rmse = f"{log[-1]['valid_rmse']:.4f}" if "valid_rmse" in log[-1] else "-"
    return [algorithm, rank, f"{milliseconds:.1f}", rmse, f"{max(used) / 1e9:.2f}", f"{result.wall:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="ALGO:RANK")
    parser.add_argument("--flags", default="", help="more flags for mf-train, as in --flags='--solver exact'")
    args = parser.parse_args()
    print(f"{hardware()}; --device {args.device}\n")
    header = ["algorithm", "rank", "median ms", f"RMSE after {args.epochs}", "GPU GB", "wall s"]
    print_table(header, [measure(args, case) for case in args.cases])


if __name__ == "__main__":
    main()
