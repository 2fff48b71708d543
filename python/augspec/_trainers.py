"""What a trainer does with a loader or a sampler, and does not tell it.

Lightning, Fabric and Accelerate wrap both, share them among ranks and count their epochs. None of them has a hook that
says so, but the frames that call us do.
"""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

LIGHTNING = ("lightning.pytorch.", "pytorch_lightning.")
ACCELERATE = "accelerate.data_loader"
WRAPPERS = (ACCELERATE, "lightning.fabric.wrappers", "lightning_fabric.wrappers")


def _callers() -> Iterator[tuple[str, FrameType]]:
    """Each with its module, from the nearest outside this package."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if not (module := frame.f_globals.get("__name__") or "").startswith("augspec."):
            yield module, frame
        frame = frame.f_back


def is_called_by(*modules: str) -> bool:
    return next(_callers(), ("",))[0].startswith(modules)


def only_counts_passes() -> bool:
    """Whether a wrapper sets the epoch by itself. It counts from 0, also after a resume, so it knows less than we do."""
    for module, frame in _callers():
        if not module.startswith(("accelerate.", "lightning.fabric.", "lightning_fabric.")):
            return False
        if module in WRAPPERS and frame.f_code.co_name == "__iter__":
            return True
    return False


def accelerates_dealer() -> Any:
    """What deals a DataLoader's batches to the ranks under Accelerate, so that its sampler must give them all."""
    wrappers = (frame.f_locals.get("self") for module, frame in _callers() if module == ACCELERATE)
    return next((one for one in wrappers if type(one).__name__ in ("BatchSamplerShard", "DataLoaderDispatcher")), None)


def preparing_accelerator() -> tuple[Any, Any] | None:
    """The accelerator whose `prepare` is asking, and the device that it would put batches on, if any."""
    _, frame = next(_callers())
    if frame.f_code.co_name != "prepare_data_loader":
        return None
    accelerator = frame.f_locals["self"]
    places = frame.f_locals.get("device_placement")
    return accelerator, accelerator.device if (accelerator.device_placement if places is None else places) else None


def evaluating_accelerator() -> Any:
    """That of Hugging Face's Trainer, if it is its evaluation that iterates."""
    for module, frame in _callers():
        is_evaluating = module == "transformers.trainer" and frame.f_code.co_name == "evaluation_loop"
        return frame.f_locals["self"].accelerator if is_evaluating else None
    return None


def batching(sampler: object) -> tuple[int, bool] | None:
    """The batch size and `drop_last` of the batch sampler that is asking, if one is."""
    caller = next((frame.f_locals.get("self") for _, frame in _callers()), None)
    if getattr(caller, "sampler", None) is not sampler:
        return None
    return getattr(caller, "batch_size", None) or 1, bool(getattr(caller, "drop_last", False))


def _training_lightning() -> Any:
    """The trainer, if it is its training loop that iterates."""
    callers = (caller for caller in _callers() if not caller[0].startswith(("torch.utils.data.", "torchdata.")))
    for module, frame in callers:
        if not module.startswith(LIGHTNING):
            return None
        if module.endswith((".fit_loop", ".training_epoch_loop")):
            return frame.f_locals["self"].trainer
        if module.endswith((".evaluation_loop", ".prediction_loop")):
            return None
    return None


def lightning_position() -> tuple[int, int] | None:
    """The trainer's epoch, and how many of its batches are done.

    It starts a resumed run's workers before it sets their epoch, and goes through the shorter of two loaders again.
    """
    if (trainer := _training_lightning()) is None:
        return None
    epochs = trainer.fit_loop.epoch_progress.current
    batches = trainer.fit_loop.epoch_loop.batch_progress
    if epochs.started <= epochs.processed:
        return epochs.processed, 0
    if batches.is_last_batch:
        return epochs.processed + 1, 0
    return epochs.processed, batches.current.processed


def hugging_faces_epoch() -> int | None:
    """Resuming inside an epoch on several ranks, its Trainer wraps a sampler too deeply to tell it the epoch."""
    for module, frame in _callers():
        if not module.startswith(("torch.utils.data.", "accelerate.", "transformers.trainer")):
            break
        if frame.f_code.co_name == "get_batch_samples" and frame.f_back:
            epoch: int | None = frame.f_back.f_locals.get("epoch")
            return epoch
    return None
