"""Draws the README's picture, which is one plot of the page that `run --html` writes."""

import tempfile
from pathlib import Path

from common import BUILT, COMMAND, ROOT, execute

CAPTION = "<figcaption>GFLOP/s against n, with 95% intervals</figcaption>"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "gemm.html"
        sizes = "n=256,512,1024,2048,4096"
        execute(COMMAND, "run", BUILT / "gemm_sweep.so", "-p", sizes, "--html", page)
        plot = page.read_text().split(CAPTION)[1].split("</figure>")[0]
    (ROOT / "docs/gemm-sweep.svg").write_text(plot)


if __name__ == "__main__":
    main()
