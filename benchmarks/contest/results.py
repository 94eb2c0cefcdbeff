"""What a run measured, as tables and a plot."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path

from timing import table

from sewerlens.datasets.plotting import panels
from sewerlens.serving.layout import PIPELINE, STAGES

# S-BIRD's table 7, for YOLOX-s on a V100.
_PAPER = ("YOLOX-s in the S-BIRD paper, on a V100", "", "3.19", "0.88")


@dataclass
class Entry:
    """One contestant's frames a second in each round, at the best of the settings `tried`.

    `target` is the least that SewerLens's rate should be, as a multiple of this one's.
    """

    name: str
    target: float | None = None
    setting: str = ""
    tried: dict[str, float] = field(default_factory=dict)
    rates: list[float] = field(default_factory=list)
    boxes: float | None = None
    stages: dict[str, float] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        """The median of the rounds."""
        return statistics.median(self.rates)


@dataclass
class Figure:
    """Something else that was measured, and the limit that it should stay under."""

    name: str
    value: float
    unit: str
    limit: float | None = None


@dataclass
class Race:
    """SewerLens, which is the first entry, and its peers."""

    title: str
    entries: list[Entry]
    figures: list[Figure] = field(default_factory=list)

    def ratio(self, peer: Entry) -> float:
        """The median over the rounds of SewerLens's rate to the peer's."""
        pairs = zip(self.entries[0].rates, peer.rates, strict=True)
        return statistics.median(ours / theirs for ours, theirs in pairs)


def markdown(races: list[Race]) -> str:
    """Throughput, then each stage's time, then the other figures, then the settings tried."""
    entries = [(race, entry) for race in races for entry in race.entries]
    stages = [
        (f"{race.title}: {one.name}", *_stage_cells(one.stages))
        for race, one in entries
        if one.stages
    ]
    figures = [
        (
            race.title,
            one.name,
            f"{one.value:.4g} {one.unit}",
            _verdict(f"under {one.limit:g}", one.value < one.limit) if one.limit else "",
        )
        for race in races
        for one in race.figures
    ]
    tried = [
        (race.title, one.name, "; ".join(f"{name}: {rate:.1f}" for name, rate in one.tried.items()))
        for race, one in entries
        if len(one.tried) > 1
    ]
    header = (
        "Model",
        "Run by",
        "Frames a second",
        "Range",
        "Boxes a frame",
        "SewerLens is",
        "Target",
    )
    tables = (
        (header, [_throughput(race, entry) for race, entry in entries]),
        (("Milliseconds a frame", *STAGES), stages and [*stages, _PAPER]),
        (("Model", "Figure", "Measured", "Target"), figures),
        (("Model", "Run by", "Frames a second in a short trial of each setting"), tried),
    )
    return "\n".join(table(header, rows) for header, rows in tables if rows)


def plot(races: list[Race], path: Path) -> None:
    """A panel of bars for each race, with the range of the rounds."""
    height = 0.9 + 0.36 * max(len(race.entries) for race in races)
    with panels(path, len(races), (9, height), columns=1) as every:
        for axes, race in zip(every, races, strict=True):
            ours, *peers = entries = race.entries
            ranges = [(one.rate - min(one.rates), max(one.rates) - one.rate) for one in entries]
            bars = axes.barh(
                [one.name for one in entries],
                [one.rate for one in entries],
                xerr=list(zip(*ranges, strict=True)),
                color=["C0", *["silver"] * len(peers)],
            )
            notes = [f"{one.rate:.1f} (SewerLens: {race.ratio(one):.2f}x)" for one in peers]
            axes.bar_label(bars, [f"{ours.rate:.1f}", *notes], padding=4)
            axes.set(title=race.title, xlim=(0, 1.45 * max(max(one.rates) for one in entries)))
            axes.invert_yaxis()
        every[-1].set_xlabel("Frames a second")


def _stage_cells(stages: dict[str, float]) -> list[str]:
    if PIPELINE in stages:
        return ["", f"{stages[PIPELINE]:.2f} for all three", ""]
    return [f"{stages[stage]:.2f}" for stage in STAGES]


def _throughput(race: Race, entry: Entry) -> tuple[str, ...]:
    ratio = race.ratio(entry)
    return (
        race.title,
        f"{entry.name} ({entry.setting})" if entry.setting else entry.name,
        f"{entry.rate:.1f}",
        f"{min(entry.rates):.1f} to {max(entry.rates):.1f}",
        "" if entry.boxes is None else f"{entry.boxes:.1f}",
        "" if entry is race.entries[0] else f"{ratio:.2f}x",
        _verdict(f"{entry.target:g}x", ratio >= entry.target) if entry.target else "",
    )


def _verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"
