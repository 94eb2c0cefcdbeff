"""Connects to a camera's RTSP or HTTP address."""

import errno
import ssl
from pathlib import Path

import av
from av.container import InputContainer

from sewerlens.core.errors import UsageError
from sewerlens.video.container import open_input

_OPTIONS = {
    "protocol_whitelist": "http,https,rtsp,rtsps,rtp,tcp,udp,tls,crypto",
    "analyzeduration": "500000",
    # Some releases of FFmpeg would give the password to whoever answers.
    "tls_verify": "1",
}
# Lost UDP packets smear the picture, so it is only for a camera that refuses TCP.
_TCP_FIRST = {"rtsp_transport": "tcp+udp", "rtsp_flags": "prefer_tcp"}
_UDP = {"rtsp_transport": "udp"}


class NetworkStream:
    """An address, and whom to trust at it.

    Args:
        address: With any user name and password.
        certificate: An encrypted camera's own certificate, or its authority's (PEM). By default
            the system's authorities are trusted.
        certificate_name: The name in the camera's certificate, if it is not the address's host.
    """

    def __init__(
        self, address: str, certificate: Path | None = None, certificate_name: str | None = None
    ) -> None:
        scheme, rest = address.split("://", 1)
        self._scheme = scheme.lower()  # FFmpeg knows it in lower case only.
        self._address = f"{self._scheme}://{rest}"
        self._is_encrypted = self._scheme.endswith("s")
        if (certificate or certificate_name) and not self._is_encrypted:
            raise UsageError("a camera's certificate needs an rtsps:// or https:// address")
        if certificate:
            _check_certificate(certificate)
        trust = {
            # PyAV's own FFmpeg looks where the system that built it keeps its authorities.
            "ca_file": certificate or ssl.get_default_verify_paths().cafile,
            "verifyhost": certificate_name,
        }
        self._options = _OPTIONS | {key: str(value) for key, value in trust.items() if value}

    def open(self, timeout: float) -> InputContainer:
        """A new connection."""
        try:
            return self._open(_TCP_FIRST, timeout)
        except av.InvalidDataError:
            # Some cameras do not refuse TCP, but answer as if they had been asked for UDP.
            if self._scheme != "rtsp":
                raise
            return self._open(_UDP, timeout)

    def explain(self, error: av.FFmpegError | OSError) -> str:
        """Why there are no frames. FFmpeg has no error of its own for a refused certificate."""
        if self._is_encrypted and error.errno == errno.EIO:
            return "the camera's certificate may not be trusted; see --camera-cert"
        return str(error.strerror)

    def _open(self, transport: dict[str, str], timeout: float) -> InputContainer:
        options = self._options | transport
        return open_input(self._address, container_options=options, timeout=timeout)


def _check_certificate(path: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError as error:
        raise UsageError(f"{path} is not a PEM certificate") from error
    except OSError as error:
        raise UsageError(f"{path}: {str(error.strerror).lower()}") from error
