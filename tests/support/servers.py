"""Real Tritons set up as a cluster would have them, on loopback."""

import socket
import struct
import subprocess
import threading
from contextlib import contextmanager

import pytest

from sewerlens import Client, ServerError
from sewerlens.serving.embedded.server import EmbeddedServer
from support.pictures import jpeg


class FlaggedServer(EmbeddedServer):
    """The embedded server with more of Triton's options."""

    def __init__(self, repository, *flags, host="127.0.0.1", port=0):
        super().__init__(repository, port)
        self._host = host
        self._flags = flags

    def _command(self, wheel):
        return [*super()._command(wheel), *self._flags]


def refusal(address, **access):
    """Why a client is kept out. It tries until its timeout, so that is as short as will do."""
    for timeout in (0.3, 3, 30):
        client = Client(address, timeout=timeout, **access)
        with client, pytest.raises(ServerError) as failure:
            client.detect(jpeg())
        if "did not answer" not in str(failure.value):
            break
    return str(failure.value)


def make_certificate(folder, name, signer=None):
    """Write NAME.crt and NAME.key: an authority, or else one that `signer` vouches for."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += f" -subj /CN={name} -keyout {name}.key -out {name}.crt"
    if signer:
        command += f" -CA {signer}.crt -CAkey {signer}.key -addext basicConstraints=CA:false"
        command += " -addext subjectAltName=DNS:localhost,IP:127.0.0.1,DNS:sewerlens.test"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@contextmanager
def name_server(*addresses):
    """The HOST:PORT of a DNS server that gives these IPv4 addresses for any name."""

    def answer():
        while (packet := listener.recvfrom(512))[0]:
            query, sender = packet
            question = query[12 : query.index(0, 12) + 5]
            records = [
                struct.pack(">HHHIH4s", 0xC00C, 1, 1, 1, 4, socket.inet_aton(address))
                for address in addresses
                if question[-4:-2] == b"\0\1"
            ]
            header = query[:2] + struct.pack(">5H", 0x8180, 1, len(records), 0, 0)
            listener.sendto(header + question + b"".join(records), sender)

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=answer)
        thread.start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            listener.sendto(b"", listener.getsockname())
            thread.join()
