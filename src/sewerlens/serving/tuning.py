"""Settings that Triton's processes must have from their start."""

from collections.abc import Mapping

_ALLOCATOR = {
    # A network's weights and maps span more small pages than the processor can keep track of.
    "hugetlb": 1,
    # Otherwise each frame's buffers go back to the system, and are faulted in again for the next.
    "mmap_threshold": 8 << 20,
    "trim_threshold": 32 << 20,
}


def tuned(environment: Mapping[str, str]) -> dict[str, str]:
    """A copy with those settings. A user's own tunables come last, and so prevail."""
    ours = [f"glibc.malloc.{name}={value}" for name, value in _ALLOCATOR.items()]
    return {
        **environment,
        "GLIBC_TUNABLES": ":".join(filter(None, [*ours, environment.get("GLIBC_TUNABLES")])),
        # NumPy would start a pool of spinning threads in every stage.
        "OPENBLAS_NUM_THREADS": "1",
    }
