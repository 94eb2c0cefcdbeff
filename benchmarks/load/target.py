"""The server under load, the frames sent to it, and what a right answer looks like."""

import itertools
import re
from argparse import Namespace
from pathlib import Path

import numpy as np
from frames import load_frames
from tritonclient import grpc as triton

from sewerlens import Client
from sewerlens.cli.access import _endpoint
from sewerlens.client.channel import key_headers, open_channel
from sewerlens.client.messages import read_detections
from sewerlens.core.decoding import decode
from sewerlens.core.detections import Detections

# What batching on a GPU, or another replica's hardware, may do to a score.
_SCORE_TOLERANCE = 0.05


class WrongAnswerError(Exception):
    """The server answered, but not as the contract says."""


class Target:
    """Shared by the users of one process."""

    def __init__(self, host: str, options: Namespace) -> None:
        scheme, _, address = host.strip().rstrip("/").rpartition("://")
        self._server = server = _endpoint(
            address if re.fullmatch("(grpc|http)s?", scheme) else host.strip(),
            key_file=Path(options.key_file) if options.key_file else None,
            tls=options.tls or scheme in ("grpcs", "https"),
            tls_ca=options.tls_ca or None,
            tls_cert=options.tls_client_cert or None,
            tls_key=options.tls_client_key or None,
            tls_server_name=options.tls_server_name or None,
        )
        self._name, self._timeout = options.model_name, options.deadline
        self._headers = key_headers(server.key)
        with Client(
            server.address, self._name, self._timeout, key=server.key, tls=server.tls
        ) as one:
            self._min_score = one.manifest.min_score
        images = load_frames(Path(options.frames) if options.frames else None)
        self._sizes = [decode(image, lambda size: 8).size for image in images]
        self._lengths = [len(image) for image in images]
        self._inputs = [
            [
                triton.InferInput("image", [1, 1], "BYTES").set_data_from_numpy(
                    np.array([[one]], object)
                )
            ]
            for one in images
        ]
        self._turns = itertools.cycle(range(len(images)))
        self._top_scores: dict[tuple[str, int], float] = {}

    def connect(self) -> triton.InferenceServerClient:
        """A connection for one user."""
        return open_channel(self._server.address, self._server.tls)

    def send(self, connection: triton.InferenceServerClient) -> int:
        """Send the next frame once, so that a refusal counts. Checks it, and returns its bytes."""
        frame = next(self._turns)
        answer = connection.infer(
            self._name, self._inputs[frame], headers=self._headers, client_timeout=self._timeout
        )
        [found] = read_detections(answer.get_response())
        check_answer(found, self._sizes[frame])
        top = float(found.scores.max(initial=self._min_score))
        if abs(self._top_scores.setdefault((found.model_id, frame), top) - top) > _SCORE_TOLERANCE:
            raise WrongAnswerError("one frame got two different answers from one model")
        return self._lengths[frame]


def check_answer(found: Detections, size: tuple[int, int]) -> None:
    """Raise unless the answer could be for an image of that size."""
    if found.image_size != size:
        raise WrongAnswerError("the answer is for an image of another size")
    limits = np.concatenate(([1], found.scores, [0]))
    if not (limits[:-1] >= limits[1:]).all():
        raise WrongAnswerError("the scores do not fall from 1 to 0")
    starts, ends = found.xyxy[:, :2], found.xyxy[:, 2:]
    if not ((starts >= 0) & (starts < ends) & (ends <= size)).all():
        raise WrongAnswerError("a box is empty or outside the image")
    if not (found.model_id and all(found.labels)):
        raise WrongAnswerError("the model's id or a label is missing")
