"""A run's saved state: one safetensors file, so that opening it runs no code."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from sewerlens.core.errors import BundleError
from sewerlens.core.files import staged
from sewerlens.core.manifest import Record
from sewerlens.core.versioned import read_versioned
from sewerlens.networks.detector import Detector
from sewerlens.networks.registry import build_network
from sewerlens.training.recipe import Recipe

CHECKPOINT_FORMAT_VERSION = 3


class CurvePoint(Record):
    """A run at one moment: the mean loss since the point before, and any validation."""

    epoch: float
    seconds: float
    loss: float
    learning_rate: float
    map50: float | None = None
    map50_95: float | None = None


class RunState(Record):
    """What a run was asked to do, and how far it has come."""

    format_version: int = CHECKPOINT_FORMAT_VERSION
    recipe: Recipe
    classes: tuple[str, ...]
    frames_digest: str
    parent_model_id: str | None = None
    teacher_digest: str | None = None
    steps: int = 0
    seconds: float = 0.0
    curves: tuple[CurvePoint, ...] = ()


def save_checkpoint(path: Path, state: RunState, tensors: dict[str, Tensor]) -> None:
    """Replace the checkpoint in one move, so that a kill leaves the last one whole."""
    with staged(path) as draft:
        packed = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        draft.write_bytes(save(packed, metadata={"state": state.model_dump_json()}))


def load_checkpoint(path: Path) -> tuple[RunState, dict[str, Tensor]]:
    """The state and tensors that `save_checkpoint` wrote."""
    if not path.is_file():
        raise BundleError(f"{path}: no such checkpoint")
    try:
        with safe_open(path, framework="pt") as file:
            state = read_versioned(RunState, path, BundleError, file.metadata()["state"])
            names = file.keys()
            return state, {name: file.get_tensor(name) for name in names}
    except (SafetensorError, KeyError, TypeError) as error:
        raise BundleError(f"{path}: not a SewerLens checkpoint, or a damaged one") from error


def load_network(path: Path) -> tuple[RunState, Detector]:
    """A run's state, and its network with the averaged weights."""
    state, tensors = load_checkpoint(path)
    network = build_network(state.recipe.architecture, len(state.classes))
    network.load_state_dict({name: tensors[f"average.{name}"] for name in network.state_dict()})
    return state, network
