"""Asks every ensemble of a server for a real answer."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from sewerlens.client.calls import Caller
from sewerlens.client.client import Client
from sewerlens.core.access import Endpoint
from sewerlens.core.errors import ServerError


def probe(server: Endpoint, model_names: Sequence[str], timeout: float) -> dict[str, str]:
    """The `model_id` that each ensemble answers with, or a `ServerError`. No names means all."""
    answers = {}
    for name in model_names or _ensembles(server, timeout):
        with Client(server.address, name, timeout, key=server.key, tls=server.tls) as client:
            answers[name] = client.detect(np.zeros((16, 16), np.uint8)).model_id
    return answers


def _ensembles(server: Endpoint, timeout: float) -> list[str]:
    with closing(Caller(server, timeout)) as caller:
        names = caller.ensembles()
    if not names:
        raise ServerError(f"{server} serves no SewerLens ensemble")
    return names
