#!/usr/bin/env python3
"""Starts `tritonserver` as it must be on a network. The image has this as `sewerlens-triton`.

Usage: SEWERLENS_KEY=... sewerlens-triton [TRITON_OPTION]...
"""

import os
import re
import secrets
import sys
from pathlib import Path

from sewerlens.serving.tuning import tuned

KEYED_APIS = "inference,metadata,model-config,statistics"
CLOSED_APIS = "shared-memory,model-repository,logging,trace"


def main() -> None:
    """Become Triton, so that it gets the container's signals."""
    key = os.environ.pop("SEWERLENS_KEY", "").removeprefix("\ufeff").strip()
    if not re.fullmatch(r"[!-~]{16,}", key):
        sys.exit("SEWERLENS_KEY must be at least 16 ASCII characters, with no spaces")
    # A pod's /dev/shm outlives its container, so a killed Triton's memory would pile up there.
    prefix = f"triton-{os.getenv('HOSTNAME', 'host')}-"
    for region in Path("/dev/shm").glob(f"{prefix}*"):
        region.unlink()
    options = [
        "--disable-auto-complete-config",
        f"--backend-config=python,shm-region-prefix-name={prefix}",
        # HTTP would bypass the key and TLS.
        "--allow-http=false",
        f"--grpc-restricted-protocol={KEYED_APIS}:key={key}",
        # Triton cannot turn these off, so they get a key that nobody is given.
        f"--grpc-restricted-protocol={CLOSED_APIS}:closed={secrets.token_hex()}",
        "--metrics-config=summary_latencies=true",
    ]
    os.execvpe("tritonserver", ["tritonserver", *options, *sys.argv[1:]], tuned(os.environ))


if __name__ == "__main__":
    main()
