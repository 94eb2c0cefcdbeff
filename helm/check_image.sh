#!/usr/bin/env bash
# Serves the starter on the CPU and asks it for a detection. The image's build ends with this.
set -euo pipefail

python3 - <<'END'
import importlib.util, sys
origin = importlib.util.find_spec("numpy").origin
if not origin.startswith(sys.prefix):
    sys.exit(f"{origin} hides the pinned NumPy")
END

work=$(mktemp -d)
port=${1:-8001}
SEWERLENS_KEY=$(python3 -c 'import secrets; print(secrets.token_hex())')
export SEWERLENS_KEY SEWERLENS_STATE_DIR=$work

sewerlens export --cores 1 --out "$work/models"
sewerlens-triton --model-repository="$work/models" --grpc-address=127.0.0.1 --grpc-port="$port" \
  --allow-metrics=false &
triton=$!
trap 'kill $triton; wait $triton; rm -r "$work"' EXIT

for _ in $(seq 300); do
  kill -0 $triton
  (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null && break
  sleep 1
done
sewerlens health --local --server "127.0.0.1:$port"
