"""Install die1va_dask into .venv, then run the demo or the tests. It needs nothing but Python.

python bootstrap.py demo [ARGS...]
python bootstrap.py test [PYTEST ARGS...]
python bootstrap.py oldest [PYTEST ARGS...]

`oldest` runs the tests in .venv-oldest, on the oldest version of each dependency that
pyproject.toml allows. Use Python 3.11 for it: some of those have no wheels for the newest.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTEST = ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
JOBS = {
    # The environment's folder, what to install in it, and the module to run.
    "demo": (".venv", ".", ["die1va_dask", "demo"]),
    "test": (".venv", ".[test]", PYTEST),
    "oldest": (".venv-oldest", ".[test]", PYTEST),
}


def oldest_versions() -> list[str]:
    """Each dependency of the product, pinned to its lower bound."""
    import tomllib  # here, so that a Python without it is told that it is too old

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["cluster"]
    return [requirement.replace(">=", "==") for requirement in requirements]


def install(environment: Path, target: str, pins: list[str]) -> Path:
    """The environment's Python. It installs again only when the requirements have changed."""
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = environment / f"installed{target}"
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return python
    print(f"Installing into {environment.name} ...", flush=True)
    if not python.exists():
        venv.create(environment, with_pip=True)
    command = [python, "-m", "pip", "install", "--quiet", "--editable", target, *pins]
    subprocess.run(command, cwd=ROOT, check=True)
    stamp.write_bytes(wanted)
    return python


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("die1va_dask needs Python 3.11 or later")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    job, *arguments = sys.argv[1:]
    environment, target, module = JOBS[job]
    python = install(ROOT / environment, target, oldest_versions() if job == "oldest" else [])
    folder = None if job == "demo" else ROOT
    sys.exit(subprocess.run([python, "-m", *module, *arguments], cwd=folder).returncode)
