"""Plain tables on standard output."""

from collections.abc import Iterable, Sequence

from sewerlens.cli.console import printable


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Names on the left and figures on the right, with a blank line before."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    print()
    for name, *figures in cells:
        print("  ".join([name.ljust(first), *map(str.rjust, figures, widths)]).rstrip())
