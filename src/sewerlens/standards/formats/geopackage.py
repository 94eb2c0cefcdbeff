"""A GeoPackage for a GIS: pipes as lines with their grades, and observations as points on them."""

import math
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
from pyogrio.errors import DataSourceError
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import CRSError, ProjError

from sewerlens.core.errors import ExchangeError, UsageError
from sewerlens.core.files import staged
from sewerlens.standards.code_list import FINISH_NODE
from sewerlens.standards.codes import describe
from sewerlens.standards.formats.writing import COORDINATES, Tally, remark_of, require
from sewerlens.standards.grading.grade import Grade, range_text
from sewerlens.standards.grading.isybau import defect_classes
from sewerlens.standards.inspections import Entry, Inspection, Log

Point = tuple[float, float]
# A geometry as WKB, and its fields' values.
Feature = tuple[bytes, tuple[Any, ...]]

_PIPE_FACTS = {
    **dict.fromkeys(("upstream_manhole", "downstream_manhole", "direction", "street"), str),
    **{"material": str, "sewer_use": str, "diameter": float, "length": float},
}
_PIPE_FIELDS = {
    **{"pipe_id": str, "date": str, "scheme": str, "grade": str, "lowest": int, "highest": int},
    **{"is_whole": bool, "waiting": int, "to_settle": str, "video": str},
    **_PIPE_FACTS,
}
_CODING = {
    **dict.fromkeys(("code", "char_1", "char_2", "continuous", "pacp", "photo", "review"), str),
    **dict.fromkeys(("distance", "end_distance", "quantity_1", "quantity_2", "time"), float),
    **{"clock_from": int, "clock_to": int, "pacp_grade": int, "at_joint": bool},
}
_OBSERVATION_FIELDS = {
    **{"pipe_id": str, "date": str, "description": str, "is_defect": bool, "isybau_class": str},
    **{"note": str, **_CODING},
}
_LAYERS = {"pipes": ("LineString", _PIPE_FIELDS), "observations": ("Point", _OBSERVATION_FIELDS)}
_TYPES = {str: object, float: np.float64, int: np.int32, bool: np.bool_}


def write(
    log: Log, path: Path, tally: Tally, crs: str | None, grade: Callable[[Inspection], Grade]
) -> None:
    """`crs` is the map's coordinate system, and the coordinates' too unless the log names one."""
    _check_replaceable(path)
    # Missing coordinates are asked for before their system is.
    transformer = cache(lambda: _transformer(log.crs, crs))

    def features(inspection: Inspection) -> tuple[Feature, list[Feature]]:
        is_placed = all(None not in (node.x, node.y) for node in inspection.ends)
        require(inspection, () if is_placed else (*COORDINATES, "direction"))
        return _features(inspection.in_metres(), grade(inspection), tally, transformer())

    layers: dict[str, list[Feature]] = {name: [] for name in _LAYERS}
    for _, (line, points) in tally.each(log, features):
        layers["pipes"].append(line)
        layers["observations"] += points
    tally.rows = len(layers["observations"])
    with staged(path) as draft:
        made = draft.with_suffix(".gpkg")
        for name, rows in layers.items():
            _write_layer(made, name, rows, transformer().target_crs)
        made.replace(draft)


def _check_replaceable(path: Path) -> None:
    try:
        others = [name for name, _ in pyogrio.list_layers(path) if name not in _LAYERS]
    except DataSourceError:
        return
    if others:
        raise UsageError(f"{path} has other layers, such as '{others[0]}'; choose another --out")


def _transformer(stated: str | None, wanted: str | None) -> Transformer:
    try:
        source = CRS(stated) if stated else None
    except CRSError:
        source = None
    if not (source or wanted):
        raise UsageError("name the coordinates' system with --crs, such as EPSG:25832")
    try:
        target = CRS(wanted) if wanted else source
        return Transformer.from_crs(source or target, target, always_xy=True)
    except ProjError as error:
        raise UsageError(f"'{wanted}' is no coordinate system; give one like EPSG:25832") from error


def _features(
    inspection: Inspection, grade: Grade, tally: Tally, transformer: Transformer
) -> tuple[Feature, list[Feature]]:
    pipe = inspection.pipe
    start, end = (transformer.transform(node.x, node.y) for node in inspection.ends)
    on_map = _metres_between(start, end, transformer.target_crs)
    if not math.isfinite(on_map):
        raise ExchangeError("its coordinates do not fit the coordinate system")
    # Counters drift, so a run that reached the far node is stretched to fit.
    finish = inspection.last(FINISH_NODE)
    length = (finish and finish.distance) or pipe.length or on_map or 1

    def point(entry: Entry) -> Feature:
        tally.omit(entry.extra)
        share = min(max((entry.distance or 0) / length, 0), 1)
        x, y = (first + share * (last - first) for first, last in zip(start, end, strict=True))
        classes = range_text(*defect_classes(entry, pipe).span()) if entry.is_defect else None
        about = (describe(entry) or entry.label, entry.is_defect, classes, remark_of(entry))
        coding = (getattr(entry, name) for name in _CODING)
        return struct.pack("<BIdd", 1, 1, x, y), (grade.pipe_id, grade.date, *about, *coding)

    tally.omit(inspection.extra)
    values = (
        *(grade.pipe_id, grade.date, grade.scheme, grade.text, grade.lowest, grade.highest),
        *(grade.is_whole, grade.waiting, "; ".join(grade.to_settle) or None, inspection.video),
        *(getattr(pipe, name) for name in _PIPE_FACTS),
    )
    with_the_flow = (*end, *start) if pipe.direction == "upstream" else (*start, *end)
    line = struct.pack("<BIIdddd", 1, 2, 2, *with_the_flow)
    return (line, values), [*map(point, inspection.entries)]


def _metres_between(first: Point, second: Point, crs: Any) -> float:
    if crs.is_geographic:
        return Geod(ellps="WGS84").inv(*first, *second)[2]
    return math.dist(first, second) * crs.axis_info[0].unit_conversion_factor


def _write_layer(path: Path, name: str, features: list[Feature], crs: Any) -> None:
    geometry, fields = _LAYERS[name]
    columns, masks = [], []
    for place, kind in enumerate(fields.values()):
        values = [row[place] for _, row in features]
        masks.append(None if kind is str else np.array([value is None for value in values], bool))
        columns.append(np.array(values if kind is str else [v or 0 for v in values], _TYPES[kind]))
    pyogrio.raw.write(
        str(path),
        np.array([shape for shape, _ in features], object),
        columns,
        list(fields),
        masks,
        layer=name,
        driver="GPKG",
        geometry_type=geometry,
        crs=crs.to_wkt(),
        # Later versions add nothing that is used here, and older GIS programs warn of them.
        dataset_options={"VERSION": "1.2"},
    )
