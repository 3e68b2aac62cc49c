"""What must be true of the kernels on each card."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from compilers import Kernel


@dataclass(frozen=True)
class Card:
    has_fp64: bool
    # The M, N and K of its matrix instruction, as they appear in a kernel's name. It is empty if
    # the card has none.
    matrix_shape: str
    # Whether build/targets.rs has GEMM compiled ahead of time for it.
    is_known_to_gemm: bool = True
    # Iris Xe has no loads and stores that bypass its caches.
    is_gen12: bool = False
    # The GEMM kernels with this in their names spill on it, so src/gemm/choice.rs avoids them.
    avoided: str | None = None


CARDS = {
    "intel_gpu_tgllp": Card(
        False, "", is_known_to_gemm=False, is_gen12=True, avoided="xe_tile<128, 128,"
    ),
    "intel_gpu_mtl_h": Card(True, "", is_known_to_gemm=False, avoided="xe_tile<"),
    "intel_gpu_lnl_m": Card(True, "8, 16, 16"),
    "intel_gpu_ptl_h": Card(True, "8, 16, 16", is_known_to_gemm=False),
    "intel_gpu_acm_g10": Card(False, "8, 8, 16"),
    "intel_gpu_pvc": Card(True, "8, 16, 16"),
    "intel_gpu_bmg_g21": Card(True, "8, 16, 16"),
}

# The starts of the names of kernels that each file must have. One with {T} is there for float and,
# on a card with fp64, for double.
EXPECTED = {
    "cpp/kernels/gemm.cpp": [
        "naive<{T}>",
        "tiled<{T}>",
        "add_partials<{T}>",
        "gpu_kernel<{T}, xe_tile<64, 64,",
        "gpu_kernel<float, xe_tile<128, 128,",
        "gpu_kernel<double, xe_tile<128, 64,",
        "matrix_kernel<matrix_shape<{shape},",
        "prepare",
    ],
    "cpp/kernels/instruments.cpp": [
        "empty",
        *(f"fill_kernel<{size}>" for size in [2, 4, 8, 16]),
        "gate",
        "copy_words<char>",
        "pace",
        "flush",
        "spin_kernel<cycle_clock>",
        "probe<cycle_clock>",
    ],
    "cpp/kernels/peaks.cpp": ["arithmetic", "memory"],
    "cpp/kernels/workloads.cpp": [
        "uniform<{T},",
        *(f"{name}<{{T}}>" for name in ["axpy", "decay", "scatter_add", "matmul"]),
        *(f"stockham<{radix}u, {{T}}>" for radix in [2, 3, 4, 5, 8]),
        *(f"fft_{step}<{{T}}>" for step in ["copy", "untangle", "rows"]),
        "indices",
    ],
}

# GEMM designs for other devices. A test in src/gemm/choice.rs shows that no Intel GPU gets one.
FOR_OTHER_DEVICES = re.compile(r"gpu_tile<|cpu_tile<|pack_panels<")


def is_own(source: str) -> bool:
    """Whether the file is part of the crate, as opposed to an example."""
    return source.startswith("cpp/kernels/")


def is_foreign_matrix_kernel(name: str, card: Card) -> bool:
    return "matrix_kernel<" in name and f"matrix_shape<{card.matrix_shape}," not in name


def is_meant_for(kernel: Kernel, card: Card) -> bool:
    """The runtime gives the driver no kernel that needs what the card lacks."""
    return not kernel.needs_absent_fp64 and not is_foreign_matrix_kernel(kernel.name, card)


def is_ever_launched(source: str, name: str) -> bool:
    """A driver compiles only the kernels that are launched. The sweep also tries NVIDIA's tiles."""
    is_swept = not is_own(source) and "gpu_tile<" in name
    return is_swept or not FOR_OTHER_DEVICES.search(name)


def is_small_in_place_of_xe(name: str, card: Card) -> bool:
    """The sweep has this kernel too, and that is the copy which is compiled."""
    return card.avoided == "xe_tile<" and name.startswith("gpu_kernel<float, gpu_tile<64, 64,")


def must_stay_in_registers(source: str, name: str, card: Card) -> bool:
    if is_small_in_place_of_xe(name, card):
        return True
    is_avoided = card.avoided is not None and card.avoided in name
    return is_own(source) and not is_avoided and not FOR_OTHER_DEVICES.search(name)


def is_sound_gate(assembly: str, card: Card) -> bool:
    """Whether all loads and stores through a pointer bypass both caches, and a load is in a loop.

    Where none can, a fence in the loop must empty the nearest cache.
    """
    # Loads with 32-bit addresses only fetch the kernel's arguments.
    loads = list(re.finditer(r"load\.ugm\.\w+\.a64\S*", assembly))
    stores = list(re.finditer(r"store\.ugm\.\w+\.a64\S*", assembly))

    def is_in_loop(load: re.Match[str]) -> bool:
        labels_before = re.findall(r"^(L\d+):", assembly[: load.start()], re.MULTILINE)
        jumps_after = re.findall(r"\bL\d+\b(?!:)", assembly[load.end() :])
        return not set(labels_before).isdisjoint(jumps_after)

    if card.is_gen12:
        return any(map(is_in_loop, re.finditer("fence flushing L1", assembly)))
    bypasses = all(access[0].endswith(".uc.uc") for access in loads + stores)
    return bypasses and bool(stores) and any(map(is_in_loop, loads))


def faults(source: str, kernels: list[Kernel], card: Card) -> Iterator[str]:
    """Says what is wrong with the kernels that one file gave for one card."""
    if not kernels:
        yield "it has no kernels"
    types = ["float", "double"] if card.has_fp64 else ["float"]
    patterns = [name for name in EXPECTED.get(source, []) if card.has_fp64 or "double" not in name]
    patterns = [name for name in patterns if card.matrix_shape or "{shape}" not in name]
    expected = {name.format(T=T, shape=card.matrix_shape) for name in patterns for T in types}
    for start in sorted(expected):
        if not any(kernel.name.startswith(start) for kernel in kernels):
            yield f"the kernel {start} is missing"

    for kernel in kernels:
        name = kernel.name
        if kernel.problem:
            yield f"{name} cannot run: {kernel.problem}"
        if (kernel.private or kernel.spilled) and must_stay_in_registers(source, name, card):
            yield f"{name} has {kernel.private} private and {kernel.spilled} spilled bytes"
        if name == "gate" and not is_sound_gate(kernel.assembly, card):
            yield "the gate does not reach the host past the caches"
        # Where the source leaves a kernel's body out for a target, an empty kernel remains.
        if name.startswith("matrix_kernel") and "dpas" not in kernel.assembly:
            yield f"{name} has no matrix instruction"
        if "<cycle_clock>" in name and "tm0" not in kernel.assembly:
            yield f"{name} does not read the timestamp register"
