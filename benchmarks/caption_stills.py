"""Prints each still's entries as `--captions` reads them, beside its text, to check by eye."""

import argparse
from pathlib import Path

from timing import table

from sewerlens.survey.logs.captions.parsing import entries_in
from sewerlens.survey.logs.captions.reading import read_captions
from sewerlens.survey.scan.footage import FootageFiles


def main() -> None:
    """No model is needed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stills", nargs="+", type=Path)
    stills = tuple(parser.parse_args().stills)
    rows = []
    for caption in read_captions(FootageFiles(stills[0].parent, stills), lambda share: None):
        codes = (
            " ".join(filter(None, (entry.code, entry.char_1, entry.char_2)))
            for entry, _ in entries_in(caption.lines)
        )
        rows.append((stills[int(caption.time)].name, "; ".join(codes), " / ".join(caption.lines)))
    print(table(("Still", "Entries", "Text"), rows), end="")


if __name__ == "__main__":
    main()
