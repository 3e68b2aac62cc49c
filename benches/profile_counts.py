"""Whether `sycl-clock profile` counts every kernel of a program that is not ours."""

import json
import sys
import tempfile
from pathlib import Path

from common import COMMAND, Word, dpnp_python, execute, is_gpu, print_table

DPNP = """
import dpnp
x = dpnp.asarray([0] * 1024, dtype="i4")
for _ in range(300):
    dpnp.add(x, x, out=x)
x.sycl_queue.wait()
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


def count(label: str, launched: int, *program: Word) -> None:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "profile.json"
        execute(COMMAND, "profile", "--save", saved, "--", *program)
        processes = json.loads(saved.read_text())["processes"]
    kernels = [row["times"] for it in processes for row in it["tree"] if row["kind"] == "ParFor"]
    calls, untimed = (sum(times[key] for times in kernels) for key in ("calls", "untimed_calls"))
    header = ["Program", "Launched", "Counted", "Untimed"]
    print_table("counts", header, [label, launched, calls, untimed])


def main() -> None:
    if is_gpu():
        training = [sys.executable, "-c", TORCH]
        count("PyTorch trains a transformer", int(execute(*training, "peer").stdout), *training)
    else:
        count("dpnp on oneAPI 2026", 300, *dpnp_python(2026), "-c", DPNP)


if __name__ == "__main__":
    main()
