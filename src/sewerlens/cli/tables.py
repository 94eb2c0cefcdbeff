"""Plain tables on standard output."""

from collections.abc import Container, Iterable, Sequence

from sewerlens.cli.console import printable


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], left: Container[int] = (0,)
) -> None:
    """With a blank line before. The columns in `left` hold words, and the rest figures."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print()
    for row in cells:
        print_row(row, widths, left)


def print_row(cells: Iterable[object], widths: Iterable[int], left: Container[int]) -> None:
    """One line of a table, for rows that are printed as they come."""
    padded = (
        printable(cell).ljust(width) if column in left else printable(cell).rjust(width)
        for column, (cell, width) in enumerate(zip(cells, widths, strict=False))
    )
    print("  ".join(padded).rstrip())
