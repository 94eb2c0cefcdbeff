"""Opens a gRPC channel that is balanced over a name's replicas, and encrypted on request."""

import re
import ssl
import weakref
from pathlib import Path
from typing import Any

import grpc
from tritonclient import grpc as triton

from sewerlens.core.access import KEY_HEADER, Tls
from sewerlens.core.errors import UsageError

_LOCAL = re.compile(r"(dns:///|ipv[46]:)?(localhost:|127\.|\[::1\]:)")


class _Connection(triton.InferenceServerClient):  # type: ignore[misc]
    """Closes its channel once at most, and never while Python exits.

    Triton's client closes it again when collected. Under gevent, as in a load test, gRPC then
    miscounts its channels, and at exit waits for ever on the lock of a thread that has ended.
    """

    def __init__(self, address: str, **options: Any) -> None:
        super().__init__(address, **options)
        self._close_once = weakref.finalize(self, self._channel.close)
        self._close_once.atexit = False
        # gRPC's own call, for a request that is already a message.
        self.model_infer = self._client_stub.ModelInfer

    def close(self) -> None:
        self._close_once()


def open_channel(address: str, tls: Tls | None) -> triton.InferenceServerClient:
    """Triton's own client for HOST:PORT. It connects at the first request."""
    port = re.search(r":(\d+)$", address)
    if re.match(r"(https?|grpcs?)://", address) or not port or int(port[1]) > 65535:
        raise UsageError(f"the server must be given as HOST:PORT, not '{address}'")
    options: dict[str, int | str] = {
        "grpc.max_send_message_length": -1,
        "grpc.max_receive_message_length": -1,
        "grpc.lb_policy_name": "round_robin",
        # By default a new replica may go unnoticed for 30 s, and a restarted one for two minutes.
        "grpc.dns_min_time_between_resolutions_ms": 2000,
        "grpc.initial_reconnect_backoff_ms": 200,
        "grpc.max_reconnect_backoff_ms": 1000,
        # Otherwise a new client inherits the back-off of an earlier one.
        "grpc.use_local_subchannel_pool": 1,
        # gRPC obeys `http_proxy` even for this machine, which would send frames out of it.
        "grpc.enable_http_proxy": int(not _LOCAL.match(address)),
    }
    if tls and tls.server_name:
        options["grpc.ssl_target_name_override"] = tls.server_name
    return _Connection(
        address, creds=_credentials(tls) if tls else None, channel_args=list(options.items())
    )


def key_headers(key: str | None) -> dict[str, str]:
    """The metadata that carries an access key."""
    if not key:
        return {}
    if not re.fullmatch(r"[ -~]+", key.strip()):
        raise UsageError("the access key must be one line of ASCII text")
    return {KEY_HEADER: key.strip()}


def _credentials(tls: Tls) -> grpc.ChannelCredentials:
    if bool(tls.cert) != bool(tls.private_key):
        raise UsageError("mutual TLS needs both a certificate and its private key")
    # gRPC takes any bytes, and then fails every call without naming the cause.
    checker = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        files = [
            Path(one).read_bytes() if one else None for one in (tls.ca, tls.private_key, tls.cert)
        ]
        if tls.ca:
            fault = f"{tls.ca} is not a PEM certificate"
            checker.load_verify_locations(tls.ca)
        if tls.cert:
            fault = f"{tls.cert} and {tls.private_key} are not a PEM certificate and its plain key"
            checker.load_cert_chain(tls.cert, tls.private_key, password="")
    except ssl.SSLError as error:
        raise UsageError(fault) from error
    except OSError as error:
        raise UsageError(f"{error.filename}: {str(error.strerror).lower()}") from error
    return grpc.ssl_channel_credentials(*files)
