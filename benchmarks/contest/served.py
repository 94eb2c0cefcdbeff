"""Measures an ensemble over gRPC, from JPEG bytes to detections."""

import gc
import itertools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
from peers.protocol import Step, Steps, Timing, measure

from sewerlens import Client
from sewerlens.client.calls import Caller
from sewerlens.client.client import PER_REQUEST
from sewerlens.core.access import Endpoint

_TIMEOUT_SECONDS = 60
_MOST_WAITING = 256


class Served:
    """An ensemble, and a client that keeps `in_flight` of the `images` with it."""

    def __init__(
        self, server: Endpoint, name: str, images: Sequence[bytes], in_flight: int
    ) -> None:
        self._server, self._name, self._images, self._in_flight = server, name, images, in_flight
        self.client = Client(server.address, name, _TIMEOUT_SECONDS, key=server.key, tls=server.tls)

    def close(self) -> None:
        """Close the client."""
        self.client.close()

    def flat_out(
        self, seconds: float, min_score: float | None = None, per_request: int = PER_REQUEST
    ) -> Timing:
        """Throughput with the pipeline full. It is empty again on return."""
        sending = True
        images = itertools.takewhile(lambda _: sending, itertools.cycle(self._images))
        results = self.client.detect_many(images, min_score, self._in_flight, per_request)

        def steps() -> Steps:
            for result in results:
                yield Step(1, len(result.detections))

        timing = measure(steps(), seconds, warm_up=self._in_flight)
        sending = False
        for _ in results:
            pass
        return timing

    def alone(self, seconds: float) -> tuple[float, dict[str, float]]:
        """One frame at a time: the median milliseconds, and each stage's mean by Triton's count."""
        before, times, end = self._stage_nanoseconds(), [], time.perf_counter() + seconds
        for image in itertools.cycle(self._images):
            times.append(self._latency(image, time.perf_counter()))
            if time.perf_counter() > end:
                break
        after = self._stage_nanoseconds()
        stages = {stage: (after[stage] - before[stage]) / 1e6 / len(times) for stage in after}
        return float(np.median(times)), stages

    def at_rate(self, rate: float, seconds: float) -> list[float]:
        """Each frame's milliseconds from when it was due, at a fixed rate."""
        gc.collect()  # Or the sender might stop for that midway, and blame the server.
        start, sent = time.perf_counter(), []
        with ThreadPoolExecutor(_MOST_WAITING) as pool:
            for at in range(max(1, round(rate * seconds))):
                due = start + at / rate
                time.sleep(max(0, due - time.perf_counter()))
                sent.append(pool.submit(self._latency, self._images[at % len(self._images)], due))
        return [one.result() for one in sent]

    def _latency(self, image: bytes, due: float) -> float:
        self.client.detect(image)
        return 1000 * (time.perf_counter() - due)

    def _stage_nanoseconds(self) -> dict[str, int]:
        totals: dict[str, int] = {}
        with closing(Caller(self._server, _TIMEOUT_SECONDS)) as caller:
            ensemble = caller.call("get_model_config", self._name).config.ensemble_scheduling
            for name in (step.model_name for step in ensemble.step):
                answer = caller.call("get_inference_statistics", name)
                counted = answer.model_stats[0].inference_stats
                parts = (counted.compute_input, counted.compute_infer, counted.compute_output)
                totals[name.rpartition("_")[2]] = sum(part.ns for part in parts)
        return totals
