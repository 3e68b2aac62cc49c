"""Runs every benchmark on the default SYCL device, and writes its rows of docs/figures.md.

Run it through scripts/with-sycl on a quiet machine. The device is the CPU or an NVIDIA GPU, and
ONEAPI_DEVICE_SELECTOR chooses it. A benchmark that fails leaves no rows, and the exit code is 1.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import page
import programs
from common import BUILT, ROOT, Word, dpnp_python, execute, is_gpu, timed

PAGE = ROOT / "docs/figures.md"


def benchmarks() -> dict[str, list[Word]]:
    """Gives the command of each benchmark for this device."""
    rust = ["accuracy", "budget", "interop", "launch", "profile", "run_time", "gemm_peers"]
    python = ["machine", "closures", "python_timers", "tune", "profile_command", "idle"]
    python += ["profile_counts", "gate"]
    rust += ["sustained"] if is_gpu() else []
    for_cpu = ["gate_busy", "first_answers", "readme_commands"]
    python += ["peers", "counters", "picture"] if is_gpu() else for_cpu
    commands: dict[str, list[Word]] = {name: [BUILT / name] for name in rust}
    commands |= {name: [sys.executable, ROOT / f"benches/{name}.py"] for name in python}
    if not is_gpu():
        dpnp = Path(execute("scripts/dpnp-environment", "2025").stdout.strip())
        commands["python_timers"][:1] = dpnp_python(2025)
        peers = [dpnp / "lib/libmkl_rt.so.2", BUILT / "openblas/lib/libopenblas.so.0"]
        commands["gemm_peers"] += peers
    return commands


def renew(name: str, command: list[Word]) -> int:
    """Gives the benchmark's exit status."""
    variables = os.environ | {"PYTHONFAULTHANDLER": "1"}
    if name == "python_timers":
        variables["PYTHONPATH"] = str(BUILT)
    done = subprocess.run(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, text=True)
    print(done.stdout, end="")
    printed = done.stdout if done.returncode == 0 else ""
    PAGE.write_text(page.renew(PAGE.read_text(), name, "GPU" if is_gpu() else "CPU", printed))
    return done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the benchmarks to run; the default is all")
    built = "take target/figures as it is, such as benches/programs.py made it on another machine"
    parser.add_argument("--built", action="store_true", help=built)
    options = parser.parse_args()
    if not options.built:
        programs.build()
        if not is_gpu():
            programs.build_for_cpu()
    commands, failed = benchmarks(), []
    if unknown := set(options.names) - set(commands):
        parser.error(f"this device has no {', '.join(unknown)}; it has: {', '.join(commands)}")
    for name in options.names or commands:
        seconds, status = timed(renew, name, commands[name])
        print(f"== {name} ended with status {status} after {seconds:.0f} s", flush=True)
        failed += [name] if status else []
    if failed:
        sys.exit(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
