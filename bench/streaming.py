"""Times epochs whose ratings stream from the host, beside resident ones and a plain copy of as many bytes."""

import argparse
import ctypes
import json
import re
import statistics
import sys
import time

from harness import hardware, print_table, run

CASES = ["sgd:128", "als:128", "ials:128", "bayes:128"]
BYTES_PER_ENTRY = {"sgd": 8, "als": 16, "ials": 16, "bayes": 24}  # that an epoch reads


def pinned_bytes_per_second() -> float:
    """From pinned memory to the GPU, through the driver alone."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, host, device = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64()
    size = ctypes.c_size_t(256 << 20)

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            sys.exit(f"{name} failed with status {status}")

    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuMemAllocHost_v2", ctypes.byref(host), size)
    call("cuMemAlloc_v2", ctypes.byref(device), size)
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        call("cuMemcpyHtoD_v2", device, host, size)
        seconds.append(time.perf_counter() - start)
    call("cuDevicePrimaryCtxRelease_v2", 0)
    return size.value / statistics.median(seconds)


def train(args: argparse.Namespace, algorithm: str, rank: str, *flags: str) -> tuple[float, str, str]:
    """The median epoch's milliseconds, the RMSE, and the megabytes held on the GPU."""
    words = ["--algo", algorithm, "-k", rank, "--epochs", args.epochs, "--device", "cuda", *flags]
    valid = [] if algorithm == "ials" else ["--valid", args.test]
    result = run("mf-train", args.train, *words, *valid, "--log", "-", "-o", "/dev/null")
    log = [json.loads(line) for line in result.stdout.splitlines()]
    rmse = f"{log[-1]['valid_rmse']:.4f}" if valid else "-"
    held = re.findall(r"held (\d+) MB", result.stderr)[0]
    return 1000 * statistics.median(epoch["seconds"] for epoch in log), rmse, held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--limit", default="700M", help="mf-train's --max-gpu-memory")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="ALGO:RANK")
    args = parser.parse_args()
    entries, speed = (
        json.loads(run("mf-info", "--json", args.train).stdout)["entries"],
        pinned_bytes_per_second(),
    )
    print(f"{hardware()}; a pinned copy runs at {speed / 1e9:.1f} GB/s; --max-gpu-memory {args.limit}\n")
    rows = []
    for case in args.cases:
        algorithm, _, rank = case.partition(":")
        resident, resident_rmse, _ = train(args, algorithm, rank)
        streamed, rmse, held = train(args, algorithm, rank, "--max-gpu-memory", args.limit)
        copy = 1000 * entries * BYTES_PER_ENTRY[algorithm] / speed
        rows.append([case, *(f"{ms:.1f}" for ms in (resident, streamed, copy)), held, resident_rmse, rmse])
    print_table(["case", "resident ms", "streamed ms", "copy ms", "MB held", "RMSE", "streamed RMSE"], rows)


if __name__ == "__main__":
    main()
