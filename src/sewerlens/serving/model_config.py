"""Reads and writes `config.pbtxt`, and fits a stage to a number of cores."""

from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2 as pb

from sewerlens.core.errors import ServerError
from sewerlens.serving.layout import STAGE_PARAMETER, THREADS_PARAMETER

# Single-threaded instances give the most frames a second, but each holds its own network.
_MAX_NETWORK_INSTANCES = 8
# A core of either Python stage keeps about this many network cores supplied.
_CORES_PER_INSTANCE = {"preprocess": 4, "nms": 8}
# With a second instance, one large image does not hold up all the others.
_FEWEST_INSTANCES = {"preprocess": 2, "pipeline": 2}


def read_config(path: Path) -> pb.ModelConfig:
    """Parse a `config.pbtxt`."""
    try:
        return text_format.Parse(path.read_bytes(), pb.ModelConfig())
    except text_format.ParseError as error:
        raise ServerError(f"{path}: {error}") from error


def write_config(path: Path, config: pb.ModelConfig) -> None:
    """Write a `config.pbtxt`."""
    text = text_format.MessageToString(config, use_short_repeated_primitives=True)
    path.write_text(text, encoding="utf-8")


def fit_to_cores(config: pb.ModelConfig, cores: int) -> pb.ModelConfig:
    """Set a stage's instances and threads, and return it. Other models are left as they are."""
    if STAGE_PARAMETER not in config.parameters:
        return config
    stage = config.parameters[STAGE_PARAMETER].string_value
    if stage in _CORES_PER_INSTANCE:
        count = -(-cores // _CORES_PER_INSTANCE[stage])
    else:
        threads = -(-cores // _MAX_NETWORK_INSTANCES)
        count = cores // threads
        config.parameters[THREADS_PARAMETER].string_value = str(threads)
    count = max(count, _FEWEST_INSTANCES.get(stage, 1))
    del config.instance_group[:]
    config.instance_group.add(count=count, kind=pb.ModelInstanceGroup.KIND_CPU)
    return config
