"""Says what the figures are measured on."""

import os
from importlib import metadata

from common import is_gpu, print_table, sycl_clock

if __name__ == "__main__":
    found = sycl_clock("workload", "AXPY", "--quick")["results"][0]["hardware"]
    device = found["device"] if is_gpu() else f"{found['device']}, {os.cpu_count()} cores"
    packages = ["cuda-bench", "triton", "torch"] if is_gpu() else []
    software = [found["toolchain"], *(f"{name} {metadata.version(name)}" for name in packages)]
    cells = [device, f"{found['backend']}, {found['driver']}", ", ".join(software)]
    print_table("machines", ["Device", "Driver", "Software"], cells)
