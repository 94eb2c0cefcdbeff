import json

from sewerlens.rendering.stills import render_stills


def write_dataset(folder, classes, train, val, size=(128, 96), seed=0):
    """A rendered dataset in the Ultralytics layout."""
    for offset, (split, count) in enumerate({"train": train, "val": val}.items()):
        (folder / "labels" / split).mkdir(parents=True)
        for frame in render_stills(folder / "images" / split, count, classes, seed + offset, size):
            rows = [
                f"{class_id} {(x1 + x2) / 2} {(y1 + y2) / 2} {x2 - x1} {y2 - y1}\n"
                for class_id, (x1, y1, x2, y2) in zip(frame.class_ids, frame.xyxy, strict=True)
            ]
            (folder / "labels" / split / f"{frame.path.stem}.txt").write_text("".join(rows))
    config = f"train: images/train\nval: images/val\nnames: {json.dumps(list(classes))}\n"
    (folder / "data.yaml").write_text(config)
    return folder
