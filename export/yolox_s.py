"""S-BIRD's YOLOX-s, from labelled frames to a model repository. Run it again to resume.

python export/yolox_s.py DATASET runs/s-bird
"""

from steps import evaluate_and_export, make, parser_for, split


def main() -> None:
    """Split 70/20/10, expand the training split, train, measure through Triton, and export."""
    parser = parser_for("Repeat the S-BIRD paper.")
    parser.add_argument(
        "--no-augment", action="store_true", help="for a dataset that is already expanded"
    )
    given, training = parser.parse_known_args()
    dataset, held_out = split(given.dataset, "70/20/10", given.folder)
    frames = dataset
    if not given.no_augment:
        frames = make(given.folder / "augmented", "dataset", "augment", dataset, "--to", "voc")
    bundle = make(given.folder / "bundle", "train", frames, "--recipe", "s-bird", *training)
    evaluate_and_export(bundle, dataset, held_out, given.folder)


if __name__ == "__main__":
    main()
