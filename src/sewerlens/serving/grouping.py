"""Which canvases a CPU runs several at a time."""

GROUP = 4

# On a small canvas the deep layers wait for their weights, which a group fetches once. On a large
# one, a group only pushes its own maps out of the cache.
_MOST_GROUPED_PIXELS = 80_000


def gains_from_groups(width: int, height: int) -> bool:
    """Whether canvases of that size run faster `GROUP` at a time."""
    return width * height <= _MOST_GROUPED_PIXELS
