; The shim's own kernels for OpenCL and Level Zero, which the build turns into SPIR-V. They are the
; twins of `empty` and `gate` in cpp/kernels/instruments.cpp. They are written in LLVM's language
; because OpenCL C cannot ask for an uncached load, and SYCL would slow the build.
target triple = "spir64-unknown-unknown"

define spir_kernel void @sycl_clock_empty() {
  ret void
}

; Spins until the host sets the flag, or until it has read the flag `most_reads` times.
define spir_kernel void @sycl_clock_gate(ptr addrspace(1) %flag, i64 %most_reads) {
entry:
  br label %read

read:
  %reads = phi i64 [ 0, %entry ], [ %next, %read ]
  ; An acquiring fence (2) on global memory (512), across devices (0). Together with the hints
  ; below it makes an Intel GPU read the host's memory and not its own caches.
  call spir_func void @_Z21__spirv_MemoryBarrierii(i32 0, i32 514)
  %value = load volatile i64, ptr addrspace(1) %flag, align 8, !spirv.DecorationCacheControlINTEL !0
  %next = add i64 %reads, 1
  %closed = icmp eq i64 %value, 0
  %patient = icmp ult i64 %next, %most_reads
  %again = and i1 %closed, %patient
  br i1 %again, label %read, label %done

done:
  ret void
}

declare spir_func void @_Z21__spirv_MemoryBarrierii(i32, i32) convergent

; Each hint is: the cache control of a load (6442), a cache's level, uncached (0), and operand 0.
!0 = !{!1, !2}
!1 = !{i32 6442, i32 0, i32 0, i32 0}
!2 = !{i32 6442, i32 1, i32 0, i32 0}
