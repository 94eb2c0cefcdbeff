"""Saves annotated pictures, under names that never clash."""

from pathlib import Path

from sewerlens.client.payload import encode_pixels
from sewerlens.core.decoding import decode
from sewerlens.core.files import UniqueNames, read_image, staged
from sewerlens.detection.detect import Finding
from sewerlens.detection.inputs import ANNOTATED_SUFFIX, Source

_JPEG_QUALITY = 88


class PictureWriter:
    """Mirrors the inputs' folders below `out`. A video gets a folder of its frames with boxes."""

    def __init__(self, out: Path, sources: list[Source]) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self._out = out
        # An annotated picture can itself be given as an input.
        self._names = UniqueNames(
            Path(str(source.path.resolve()).removesuffix(ANNOTATED_SUFFIX))
            for source in sources
            if source.path.name.endswith(ANNOTATED_SUFFIX)
        )
        self._stems: dict[Source, Path] = {}

    def write(self, finding: Finding) -> None:
        """Save one image or frame with its boxes."""
        source = finding.source
        if source not in self._stems:
            self._stems[source] = self._names.claim(
                self._out.resolve() / source.name.with_suffix("")
            )
        stem = self._stems[source]
        if finding.pixels is None:
            pixels = decode(read_image(source.path)).pixels
        elif finding.detections:
            pixels, stem = finding.pixels, stem / f"{finding.time:09.3f}s"
        else:
            return
        with staged(Path(f"{stem}{ANNOTATED_SUFFIX}")) as draft:
            draft.write_bytes(encode_pixels(finding.detections.draw(pixels), _JPEG_QUALITY))
