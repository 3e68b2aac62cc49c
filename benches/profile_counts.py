"""Whether `sycl-clock profile` counts every kernel, on each runtime and driver that it is given.

Each option adds a row. A COMMAND is split as a shell would, so it can begin with `env` or with
scripts/with-stand-in.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from pathlib import Path

# The scenario `known` of tests/observer/program.cpp, and tests/observer/opencl.cpp.
KNOWN_LAUNCHES, OPENCL_LAUNCHES = 1 + 6 * 200, 50

DPNP = """
import dpnp
x = dpnp.asarray([0] * 1024, dtype="i4")
for _ in range(300):
    dpnp.add(x, x, out=x)
x.sycl_queue.wait()
print(300)
"""

# With an argument, PyTorch's own profiler counts the kernels of the same steps.
TORCH = """
import contextlib, sys, torch
from torch import nn, profiler
def train():
    layer = nn.TransformerEncoderLayer(256, 8, 1024, batch_first=True)
    model = nn.TransformerEncoder(layer, 4).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    for _ in range(5):
        optimiser.zero_grad()
        model(torch.randn(16, 128, 256, device="cuda")).square().mean().backward()
        optimiser.step()
    torch.cuda.synchronize()
if len(sys.argv) > 1:
    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as peer:
        train()
    on_device = [e.name for e in peer.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print(sum(not name.startswith(("Memcpy", "Memset")) for name in on_device))
else:
    train()
"""


def count(command: str, label: str, program: list[str], truth: int | None) -> None:
    """Prints a row. With no truth given, the program prints it."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "profile.json"
        words = [command, "profile", "--save", str(saved), "--", *program]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if not saved.exists():
            raise SystemExit(f"{label} gave no profile:\n{done.stderr}")
        processes = json.loads(saved.read_text())["processes"]
    kernels = [row["times"] for it in processes for row in it["tree"] if row["kind"] == "ParFor"]
    calls, untimed = (sum(times[key] for times in kernels) for key in ("calls", "untimed_calls"))
    apis = {hardware["backend"] for it in processes for hardware in it["hardware"]}
    print(f"| {label} | {', '.join(apis)} | {truth or int(done.stdout)} | {calls} | {untimed} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the built sycl-clock")
    for option, meaning in [
        ("--known", "a build of tests/observer/program.cpp"),
        ("--opencl", "a build of tests/observer/opencl.cpp"),
        ("--dpnp", "a Python that has dpnp"),
        ("--torch", "a Python that has PyTorch for CUDA"),
    ]:
        parser.add_argument(
            option, nargs=2, action="append", default=[], metavar=("LABEL", "COMMAND"), help=meaning
        )
    options = parser.parse_args()
    print("| Program | API | Launched | Counted | Untimed |\n|---|---|--:|--:|--:|")
    for label, text in options.known:
        count(options.command, label, [*shlex.split(text), "known"], KNOWN_LAUNCHES)
    for label, text in options.opencl:
        count(options.command, label, shlex.split(text), OPENCL_LAUNCHES)
    for label, text in options.dpnp:
        count(options.command, label, [*shlex.split(text), "-c", DPNP], None)
    for label, text in options.torch:
        training = [*shlex.split(text), "-c", TORCH]
        count(options.command, label, training, int(subprocess.check_output([*training, "peer"])))


if __name__ == "__main__":
    main()
