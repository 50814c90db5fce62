"""The cache of kernels, on a small copy of the package."""

import os
import shutil
import subprocess
import sys

import pytest

from die1va_dask import compiled

MODULES = {
    "__init__": "",
    "constant": "STEP = 1\n",
    "unrelated": "",
    "helper": (
        "from die1va_dask.compiled import inlined\n"
        "from die1va_dask.constant import STEP\n"
        "@inlined\n"
        "def step(x): return x + STEP\n"
    ),
    "user": (
        "from die1va_dask.compiled import kernel\n"
        "from die1va_dask.helper import step\n"
        "@kernel\n"
        "def run(x): return step(x)\n"
    ),
}


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "die1va_dask"
    folder.mkdir()
    shutil.copy(compiled.__file__, folder)
    for name, source in MODULES.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def result_and_hits(package, **environment):
    program = "from die1va_dask.user import run; print(run(10), len(run.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", program], cwd=package.parent, env=environment
    )
    return tuple(map(int, output.split()))


def test_a_kernel_is_recompiled_when_what_it_imports_changes(package):
    assert result_and_hits(package) == (11, 0)
    (package / "unrelated.py").write_text("CHANGED = True\n")
    assert result_and_hits(package) == (11, 1)
    (package / "constant.py").write_text("STEP = 2\n")
    assert result_and_hits(package) == (12, 0)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not find its cache folder by HOME")
def test_kernels_run_where_no_cache_can_be_written(package):
    """A file in the place of each folder stops root too, which permissions would not."""
    (blocked := package / "__pycache__").touch()
    assert result_and_hits(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (11, 0)
    assert not list(package.parent.rglob("*.nbi"))
