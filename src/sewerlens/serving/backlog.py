"""Tells the first stage when its own queue is too long, as when decoding is the bottleneck.

No step may have one of Triton's queue policies. With any of them, a request that arrives while all
instances are busy may wake nobody, and the batcher then sleeps over it for up to half a second.

So the size of a batch carries the news instead. Triton sends batches of a preferred size until
the oldest request has waited for the queue's delay, and then all that fits. Every small size is
preferred, so that nothing waits for that delay, and a large batch can only be an overdue one.
"""

from typing import TYPE_CHECKING

from sewerlens.core.contract import MAX_BATCH

if TYPE_CHECKING:  # A stage would start more slowly for importing gRPC.
    from tritonclient.grpc import model_config_pb2 as pb

_LARGEST_PREFERRED = 8
# Triton may add one more request to a batch of a preferred size.
_LARGEST_TIMELY = _LARGEST_PREFERRED + MAX_BATCH


def batch_overdue_requests(
    config: "pb.ModelConfig", seconds: float, preferred: int = _LARGEST_PREFERRED
) -> None:
    """Make a stage's batches such that `is_overdue` can tell a wait of so many `seconds`."""
    config.max_batch_size = _LARGEST_TIMELY + MAX_BATCH
    config.dynamic_batching.preferred_batch_size[:] = range(1, preferred + 1)
    config.dynamic_batching.max_queue_delay_microseconds = round(1e6 * seconds)


def is_overdue(images: int) -> bool:
    """Whether a batch of so many images is to be refused."""
    return images > _LARGEST_TIMELY
