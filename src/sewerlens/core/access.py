"""Where a server is, and what it takes to be let in."""

import os
from dataclasses import dataclass, field

KEY_HEADER = "triton-grpc-protocol-key"
KEY_VARIABLE = "SEWERLENS_KEY"

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Tls:
    """Encrypts the connection. Files are PEM.

    Attributes:
        ca: The authority that signed the server's certificate; by default the public ones.
        cert: This client's certificate, for a server that wants mutual TLS.
        private_key: The key of `cert`.
        server_name: The name in the server's certificate, if it is not the one that is called.
    """

    ca: File | None = None
    cert: File | None = None
    private_key: File | None = None
    server_name: str | None = None


@dataclass(frozen=True)
class Endpoint:
    """A server's HOST:PORT, with its access key and TLS settings."""

    address: str
    key: str | None = field(default=None, repr=False)
    tls: Tls | None = None

    def __str__(self) -> str:
        return self.address
