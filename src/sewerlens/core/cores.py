"""How many cores this process may really use."""

from loky import cpu_count


def usable_cores() -> int:
    """The least of the machine's cores, the CPU affinity and a container's CPU quota."""
    return int(cpu_count())
