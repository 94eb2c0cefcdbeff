"""EFE-SSD as published, from labelled frames to a model repository. Run it again to resume.

python export/efe_ssd.py DATASET runs/efe-ssd
"""

from steps import evaluate_and_export, make, parser_for, split


def main() -> None:
    """Split 8:1:1, train, measure through Triton, and export."""
    given, training = parser_for("Repeat the EFE-SSD paper.").parse_known_args()
    dataset, held_out = split(given.dataset, "8:1:1", given.folder)
    bundle = make(given.folder / "bundle", "train", dataset, "--recipe", "efe-ssd", *training)
    evaluate_and_export(bundle, dataset, held_out, given.folder)


if __name__ == "__main__":
    main()
