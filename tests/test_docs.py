"""The manual's examples run as they are written, in order, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["tutorial", "workflows", "api"])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = BLOCK.findall((ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")), {}
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, names)
        elif language == "toml":
            with Path("study.toml").open("a") as file:
                file.write(text)
        else:
            for line in text.splitlines():
                subprocess.run(
                    [sys.executable, "-m", "die1va_dask", *shlex.split(line)[1:]], check=True
                )


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
