"""Load tests over gRPC; docs/benchmarks.md has the options.

locust -f benchmarks/locustfile.py --host localhost:8001 [Archive] [Camera]
"""

import logging
import math
import random
import time
from argparse import ArgumentTypeError
from typing import Any

# Locust comes first, since it patches the standard library for gevent.
from locust import User, events, task  # isort: skip

import gevent  # type: ignore[import-untyped]
from gevent.pool import Group  # type: ignore[import-untyped]
from grpc.experimental.gevent import init_gevent
from load.target import Target, WrongAnswerError
from load.verdict import Effort, Window
from locust.env import Environment
from locust.exception import StopUser
from locust.runners import MasterRunner, WorkerRunner
from tritonclient.utils import InferenceServerException

from sewerlens.core.contract import DEFAULT_MODEL_NAME, DEFAULT_PORT
from sewerlens.core.errors import SewerLensError

# Without this, one user's call blocks all the others.
init_gevent()
# Each call waits on a thread of this pool, whose default size would queue all but ten.
gevent.get_hub().threadpool.maxsize = 1024

_DEADLINE_SECONDS = 10
_HERE = "the generator"

log = logging.getLogger("sewerlens")
efforts: dict[str, Effort] = {}


class Sender(User):
    """A client with a connection of its own."""

    abstract = True
    host = f"localhost:{DEFAULT_PORT}"
    target: Target | None = None

    def on_start(self) -> None:
        self._connection = Sender.target.connect() if Sender.target else None

    def on_stop(self) -> None:
        if self._connection:
            self._connection.close()

    @task
    def next_frame(self) -> None:
        if not self._connection:
            raise StopUser
        self.take_turn()

    def take_turn(self) -> None:
        """Send a frame when it is due."""
        raise NotImplementedError

    def send(self, due: float) -> None:
        """Send one frame, and report the time from `due` to its answer."""
        assert Sender.target is not None
        length, error = 0, None
        try:
            length = Sender.target.send(self._connection)
        except (InferenceServerException, WrongAnswerError) as failure:
            error = str(failure)
        efforts[_HERE].count()
        events.request.fire(
            request_type="gRPC",
            name=type(self).__name__,
            response_time=1000 * (time.monotonic() - due),
            response_length=length,
            exception=error,
        )


class Archive(Sender):
    """A job that works through stored frames: the next goes as soon as one is answered."""

    def take_turn(self) -> None:
        self.send(time.monotonic())


class Camera(Sender):
    """Sends at a fixed rate whether or not answers have come, so a stall shows in full."""

    def on_start(self) -> None:
        super().on_start()
        self._waiting = Group()
        self._interval = 1 / self.environment.parsed_options.camera_fps
        self._due = time.monotonic() + random.uniform(0, self._interval)

    def on_stop(self) -> None:
        # The slowest answers are the ones still out, and they count too.
        self._waiting.join()
        super().on_stop()

    def take_turn(self) -> None:
        gevent.sleep(max(0, self._due - time.monotonic()))
        self._waiting.spawn(self.send, self._due)
        self._due += self._interval


def positive(text: str) -> float:
    """An option's value."""
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError("must be above 0")
    return float(text)


@events.init_command_line_parser.add_listener  # type: ignore[untyped-decorator]
def add_options(parser: Any) -> None:
    """Locust's own --tls-cert and --tls-key are for its web page, so ours have other names."""
    add = parser.add_argument
    add("--frames", default="", help="A folder of images; by default rendered PAL frames.")
    add("--model-name", default=DEFAULT_MODEL_NAME, help="The ensemble to call.")
    add("--camera-fps", type=positive, default=5.0, help="Frames a second from each camera.")
    add("--budget-ms", type=positive, default=1000.0, help="The latency that must hold.")
    add("--percentile", type=positive, default=99.0, help="For this share of requests.")
    add("--deadline", type=positive, default=_DEADLINE_SECONDS, help="Seconds for one request.")
    add("--tls", action="store_true", env_var="SEWERLENS_TLS", help="Encrypt.")
    for option, variable, text in (
        ("key-file", "KEY_FILE", "Holds the access key; or set SEWERLENS_KEY."),
        ("tls-ca", "TLS_CA", "The server's authority (PEM)."),
        ("tls-client-cert", "TLS_CERT", "Yours, for mutual TLS (PEM)."),
        ("tls-client-key", "TLS_KEY", "The private key of --tls-client-cert."),
        ("tls-server-name", "TLS_SERVER_NAME", "The name in the server's certificate."),
    ):
        add(
            f"--{option}",
            default="",
            env_var=f"SEWERLENS_{variable}",
            help=text,
            include_in_web_ui=False,
        )
    # Requests that are out when the run ends get their answers, or their failures.
    parser.set_defaults(stop_timeout=str(_DEADLINE_SECONDS))


@events.test_start.add_listener  # type: ignore[untyped-decorator]
def prepare(environment: Environment) -> None:
    """Load the frames and greet the server, before anything is timed."""
    efforts.clear()
    options, runner = environment.parsed_options, environment.runner
    assert options is not None
    assert runner is not None
    if isinstance(runner, MasterRunner):
        return
    Sender.target = None
    try:
        Sender.target = Target(environment.host or Sender.host or "", options)
    except SewerLensError as error:
        log.error("%s", error)
        events.request.fire(
            request_type="gRPC",
            name="start",
            response_time=0,
            response_length=0,
            exception=str(error),
        )
        if options.headless and not isinstance(runner, WorkerRunner):
            gevent.spawn(runner.quit)
    efforts[_HERE] = Effort()


@events.report_to_master.add_listener  # type: ignore[untyped-decorator]
def send_effort(client_id: str, data: dict[str, Any]) -> None:
    """From a worker."""
    if effort := efforts.get(_HERE):
        data["effort"] = (effort.requests, effort.seconds, effort.cpu_seconds)


@events.worker_report.add_listener  # type: ignore[untyped-decorator]
def receive_effort(client_id: str, data: dict[str, Any]) -> None:
    """At the master."""
    if "effort" in data:
        efforts[f"worker {client_id}"] = Effort(*data["effort"])


@events.quitting.add_listener  # type: ignore[untyped-decorator]
def judge(environment: Environment) -> None:
    """Exit 1 for a missed budget or a saturated generator. A step shape judges its own steps."""
    options, stats = environment.parsed_options, environment.stats
    assert options is not None
    if isinstance(environment.runner, WorkerRunner) or not (efforts or options.headless):
        return
    misses = []
    for name, effort in efforts.items():
        if effort.requests:
            log.info("%s %s", name.capitalize(), effort)
            if effort.is_saturated:
                misses.append(f"{name} was the bottleneck; add --processes or workers")
    if not environment.shape_class:
        for entry in list(stats.entries.values()) or [stats.total]:
            if miss := Window.of(entry).miss(options):
                misses.append(f"{entry.name}: {miss}")
    for miss in misses:
        log.error("Missed: %s", miss)
    if misses:
        environment.process_exit_code = 1
