"""What a shell and a locale see to on other systems, and the command must on Windows."""

import os
import re
import sys

_HOME = re.compile(r"^(--[\w-]+=)?(~[/\\].*|~)$")
_LONGEST_FOLDER = 247  # and 259 for a file


def on_windows() -> bool:
    return sys.platform == "win32"


def output_encoding() -> str | None:
    """Output to a file or pipe would be in a code page, which lacks most of the world's letters."""
    return "utf-8" if on_windows() and not os.environ.get("PYTHONIOENCODING") else None


def with_home_expanded(arguments: list[str]) -> list[str]:
    """Otherwise `-o ~/run` would make a folder named `~`."""

    def expanded(match: re.Match[str]) -> str:
        return (match[1] or "") + os.path.expanduser(match[2])  # noqa: PTH111  # keeps the spelling

    return [_HOME.sub(expanded, each) for each in arguments] if on_windows() else arguments


def long_path_hint(error: BaseException | None) -> str:
    """Of a path that is too long, Windows says only that it cannot be found."""
    while on_windows() and error is not None:
        paths = (getattr(error, name, None) for name in ("filename", "filename2"))
        if any(len(os.path.abspath(str(path))) > _LONGEST_FOLDER for path in paths if path):  # noqa: PTH100
            return " (the path may be too long for Windows: choose a shorter one)"
        error = error.__cause__
    return ""
