"""Times the README's two commands from nothing, beside those of the latest release.

Each side runs its own README's commands in a fresh copy, with the toolchain installed already.
"""

import re
import tempfile
from functools import partial
from pathlib import Path

from common import execute, print_table, timed

RELEASE = "48b6ed1"


def row(name: str, commit: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        execute("git", "clone", "--quiet", "--no-checkout", ".", tree)
        within = partial(execute, cwd=tree)
        within("git", "checkout", "--quiet", commit)
        within("cargo", "fetch", "--quiet")
        readme = (tree / "README.md").read_text()
        first, second = re.findall(r"^scripts/with-sycl cargo [^#\n]*", readme, re.M)[:2]
        example, _ = timed(within, *first.split())
        tests, done = timed(within, *second.split())
    passed = sum(map(int, re.findall(r"^test result: ok. (\d+) passed", done.stdout, re.M)))
    cells = [name, f"{example:.0f} s", f"{tests:.0f} s", passed]
    print_table("build", ["Code", "The example", "The tests", "Tests passed"], cells)


if __name__ == "__main__":
    row(f"release {RELEASE}", RELEASE)
    row("today's", "HEAD")
