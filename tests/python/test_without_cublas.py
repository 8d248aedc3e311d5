"""NMF on a machine that has a GPU and no cuBLAS."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, on_gpu


@on_gpu
@pytest.mark.parametrize("flags", [("--precision", "fp32"), ()])
def test_without_cublas_auto_goes_on_on_the_cpu(run, monkeypatch, device, flags):
    """In mixed precision, the exact product needs cuBLAS only once it leaves fp16."""
    rng = np.random.default_rng(0)
    np.save("a.npy", rng.gamma(0.6, size=(400, 4)) @ rng.gamma(0.6, size=(4, 300)))
    run("mf-convert", "a.npy", "-o", "a.mf")
    for version in range(12, 20):  # a library of that name, which has none of its functions
        Path(f"libcublas.so.{version}").symlink_to(BIN.parent / "lib/libmfkit.so.0")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()), prepend=":")
    job = "mf-train", "a.mf", "-k", 4, "--epochs", 10000, "--threads", 1, "-o", "model.mf", *flags
    assert b"needs cuBLAS" in run(*job, "--device", device, status=1).stderr
    assert re.search(rb"on cpu .*needs cuBLAS", run(*job).stderr)
    assert json.loads(run("mf-eval", "model.mf", "a.mf", "--json").stdout)["relative_error"] < 1e-4
