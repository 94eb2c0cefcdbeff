"""EFE-SSD's ablation (Table 3) and gamma sweep (Table 1). Run it again to resume.

python export/efe_ssd_ablation.py DATASET runs/ablation
"""

import json

from steps import make, parser_for, sewerlens, split

# Table 3 adds DC-ECA without saying where, so here it has a row of its own.
NETWORKS = ("ssd", "ssd+rfb", "ssd+rfb+sdcm", "ssd+rfb+sdcm+eca", "efe-ssd")
RUNS = {name: ("--network", name) for name in NETWORKS} | {
    f"gamma-{gamma}": ("--focal-gamma", gamma) for gamma in "1245"
}
COLUMNS = {"VOC mAP": "voc_map", "mAP50": "map50", "mAP50-95": "map50_95"}


def main() -> None:
    """Train each variant alike, measure it through Triton in FP32, and print one table."""
    parser = parser_for("Repeat EFE-SSD's Tables 3 and 1.")
    parser.add_argument("--only", action="append", choices=RUNS, help="one run; repeatable")
    given, training = parser.parse_known_args()
    dataset, held_out = split(given.dataset, "8:1:1", given.folder)
    lines = [f"| Run | {' | '.join(COLUMNS)} |", "|---" * (len(COLUMNS) + 1) + "|"]
    for name in given.only or RUNS:
        options = ("--recipe", "efe-ssd", *RUNS[name], *training)
        bundle = make(given.folder / name, "train", dataset, *options)
        served = ("--model", bundle, "--precision", "fp32", "--split", held_out)
        folder = given.folder / f"{name}.evaluation"
        if not (folder / "evaluation.json").exists():
            sewerlens("evaluate", dataset, *served, "--out", folder)
        figures = json.loads((folder / "evaluation.json").read_bytes())
        lines.append(
            f"| {name} | {' | '.join(f'{figures[key]:.3f}' for key in COLUMNS.values())} |"
        )
    table = "\n".join(lines) + "\n"
    (given.folder / "tables.md").write_text(table)
    print(table, end="")


if __name__ == "__main__":
    main()
