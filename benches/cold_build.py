"""Times cold builds of the working tree beside those of a release, in turns.

Usage: scripts/with-sycl python3 benches/cold_build.py [RELEASE [ROUNDS]]
"""

import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = """
[package]
name = "user"
edition = "2024"
[workspace]
[dependencies]
sycl-clock = {{ path = "{}", default-features = false, features = ["sycl"] }}
"""
PROGRAM = "fn main() { sycl_clock::sycl::devices().unwrap(); }"


def seconds(folder: Path, *arguments: str) -> float:
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=folder, check=True)
    with tempfile.TemporaryDirectory() as target:
        began = time.monotonic()
        command = ["cargo", "build", "--quiet", "--target-dir", target, *arguments]
        subprocess.run(command, cwd=folder, check=True)
        return time.monotonic() - began


def first_command(tree: Path) -> float:
    """Builds what the first command of the tree's own README runs."""
    found = re.search(r"^scripts/with-sycl cargo run (.*)", (tree / "README.md").read_text(), re.M)
    assert found, "the README has no such command"
    return seconds(tree, *shlex.split(found[1]))


def only_sycl(tree: Path) -> float:
    with tempfile.TemporaryDirectory() as name:
        user = Path(name)
        (user / "src").mkdir()
        (user / "src/main.rs").write_text(PROGRAM)
        (user / "Cargo.toml").write_text(MANIFEST.format(tree))
        (user / "Cargo.lock").write_bytes((tree / "Cargo.lock").read_bytes())
        return seconds(user)


def main(release: str = "48b6ed1", rounds: str = "1") -> None:
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", release], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        print(f"| Cold build | {release} | Today | Shorter by |\n|---|---|---|---|")
        for name, build in [
            ("the README's first command", first_command),
            ("a crate that uses only `sycl`", only_sycl),
        ]:
            pairs = [(build(Path(old)), build(ROOT)) for _ in range(int(rounds))]
            before, now = map(statistics.median, zip(*pairs, strict=True))
            print(f"| {name} | {before:.0f} s | {now:.0f} s | {1 - now / before:.0%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
