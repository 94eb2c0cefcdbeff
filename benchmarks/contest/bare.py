"""A bundle's network and its NMS, each with nothing around it."""

import itertools
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from peers.protocol import Step, Steps, Timing, measure

from sewerlens.core.bundle import Bundle
from sewerlens.core.canvas import Canvas
from sewerlens.core.manifest import Precision
from sewerlens.core.nms import Boxes, select
from sewerlens.exporting.precisions import derive
from sewerlens.serving.grouping import GROUP
from sewerlens.serving.runtime import CpuNetwork

_MOST_CANVASES = 48
_NMS_REPEATS = 9


class Bare:
    """The served graph on real frames' canvases, which are made beforehand."""

    def __init__(self, bundle: Bundle, precision: Precision, images: Sequence[bytes]) -> None:
        self._manifest = manifest = bundle.manifest
        canvas = Canvas(*manifest.canvas, manifest.resize)
        self._fitted = [canvas.decode(image) for image in images[:_MOST_CANVASES]]
        self._canvases = [canvas.pad(one)[None] for one in self._fitted]
        self._groups = [
            np.concatenate(self._canvases[at : at + GROUP])
            for at in range(0, len(self._canvases), GROUP)
        ]
        self._graph = derive(bundle.folder, precision).SerializeToString()
        self._networks: dict[tuple[int, int], list[CpuNetwork]] = {}

    def flat_out(self, instances: int, threads: int, seconds: float) -> Timing:
        """The rate of all the instances together."""

        def steps(network: CpuNetwork) -> Steps:
            for group in itertools.cycle(self._groups):
                network(group, self._manifest.min_score)
                yield Step(len(group), 0)

        networks = self._compiled(instances, threads)
        with ThreadPoolExecutor(instances) as pool:
            timings = pool.map(lambda network: measure(steps(network), seconds), networks)
            return Timing(sum(timing.rate for timing in timings), 0, {})

    def nms(self, threads: int) -> tuple[float, float]:
        """Milliseconds a frame: the mean at the default threshold, and the worst with none.

        The worst also covers candidates of one class that all survive, which is the most work.
        """
        [network] = self._compiled(1, threads)
        found = [Boxes(*(output[0] for output in network(canvas))) for canvas in self._canvases]
        count = len(found[0].scores)
        corners = np.column_stack(np.divmod(np.arange(count, dtype=np.float32), 32)) * 3
        scores = np.linspace(1, 0.5, count, dtype=np.float32)
        apart = Boxes(np.hstack((corners, corners + 2)), scores, np.zeros(count, np.int32))
        usual = [self._time_nms(one, at, self._manifest.min_score) for at, one in enumerate(found)]
        crowded = [self._time_nms(one, at, 0) for at, one in (*enumerate(found), (0, apart))]
        return statistics.fmean(usual), max(crowded)

    def _compiled(self, instances: int, threads: int) -> list[CpuNetwork]:
        if (instances, threads) not in self._networks:
            made = [CpuNetwork(self._graph, threads) for _ in range(instances)]
            self._networks[instances, threads] = made
        return self._networks[instances, threads]

    def _time_nms(self, candidates: Boxes, frame: int, min_score: float) -> float:
        image, times = self._fitted[frame], []
        for _ in range(_NMS_REPEATS):
            started = time.perf_counter()
            select(
                candidates, image.scale, image.image_size, min_score, self._manifest.iou_threshold
            )
            times.append(time.perf_counter() - started)
        return 1000 * statistics.median(times)
