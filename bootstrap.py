"""Install die1va_dask into .venv, then run the demo or the tests. It needs nothing but Python.

python bootstrap.py demo [ARGS...]
python bootstrap.py test [PYTEST ARGS...]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
JOBS = {
    "demo": (".", ["die1va_dask", "demo"]),
    "test": (".[test]", ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]),
}


def install(target: str) -> None:
    """Again only when the project's requirements have changed."""
    stamp = ROOT / ".venv" / f"installed{target}"
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv ...", flush=True)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", target]
    subprocess.run(command, cwd=ROOT, check=True)
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("die1va_dask needs Python 3.11 or later")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    target, module = JOBS[sys.argv[1]]
    install(target)
    folder = ROOT if sys.argv[1] == "test" else None
    sys.exit(subprocess.run([PYTHON, "-m", *module, *sys.argv[2:]], cwd=folder).returncode)
