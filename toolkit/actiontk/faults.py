"""Name the faults that come from the machine, and say how to go on after one."""

import logging
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from actiontk.console import logger
from actiontk.errors import ActionTKError, ConfigError, DataError, LostContactError, RunError
from actiontk.models.memory import is_out_of_memory

_PEER_GONE = re.compile(r"by peer|remote process exited|ncclRemoteError", re.IGNORECASE)


class OutOfMemoryError(RunError):
    """Repeating the command would not fix it."""


class DivergedError(RunError):
    """The loss or the weights are no longer finite. Repeating the command would not fix it."""

    def __str__(self) -> str:
        return (
            f"Training diverged: {self.args[0]}. Earlier checkpoints are kept.\n"
            "Try a lower learning rate, or optim_wrapper.clip_grad=dict(max_norm=40)."
        )


def diagnose(error: Exception) -> ActionTKError | None:
    """Return the plain form of an error, or None if it is a bug and needs its traceback."""
    text = str(error).strip()
    if isinstance(error, ActionTKError):
        if text.startswith(f"Caught {type(error).__name__} in DataLoader worker"):  # torch adds a traceback.
            return type(error)(text.rpartition(f"{type(error).__name__}: ")[2])
        return error
    if isinstance(error, torch.OutOfMemoryError):  # The trial step fitted, so the memory has gone elsewhere.
        return RunError("Out of memory on the GPU. Free it of other programs, or use a smaller --batch-size.")
    if is_out_of_memory(error):
        return OutOfMemoryError("Out of memory. Start again with a smaller --batch-size.")
    if _is_from_a_dead_worker(error):
        return RunError("A loader worker died, perhaps for lack of memory or of space in /dev/shm.")
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return RunError(f"{where}{error.strerror or text}.")
    if not isinstance(error, RuntimeError):
        return None
    if text.startswith("Expected to have finished reduction"):
        return ConfigError(
            "Some weights get no gradient. On several processes, set find_unused_parameters=True."
        )
    if type(error).__name__.startswith("Dist") or re.search("gloo|NCCL", text, re.IGNORECASE):
        return _communication_error(text)
    return None


def _communication_error(text: str) -> RunError:
    """Keep NCCL's cause, which comes last. Blame another process only if it has gone."""
    first, _, rest = text.partition("\n")
    cause = rest.partition("Last error:")[2].strip().partition("\n")[0]
    summary = f"{first} {cause}".strip()
    if _PEER_GONE.search(text) or "NCCL" not in text:
        return LostContactError(f"Lost contact with another process of the job: {summary}")
    return RunError(f"The GPUs cannot communicate: {summary} For details, set NCCL_DEBUG=INFO.")


def _is_from_a_dead_worker(error: BaseException) -> bool:
    """Go by what torch says, unless the worker died while its last batch was being fetched."""
    frames = (frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__))
    return bool(re.search(r"^DataLoader worker \(pid|</torch_", str(error))) or "rebuild_storage_fd" in frames


@contextmanager
def _no_stray_tracebacks() -> Iterator[None]:
    """Keep Python from printing the traceback of a fault that is about to be reported plainly."""
    print_unraisable = sys.unraisablehook

    def on_unraisable(report: "sys.UnraisableHookArgs") -> None:
        # torch raises a worker's death from a signal handler, which may interrupt a finaliser.
        # The error is lost there, and the loader raises it again when it waits for that worker.
        if not (report.exc_value and _is_from_a_dead_worker(report.exc_value)):
            print_unraisable(report)

    sys.unraisablehook = on_unraisable
    # On a full disk, logging would print a traceback for each line.
    loud, logging.raiseExceptions = logging.raiseExceptions, False
    try:
        yield
    finally:
        sys.unraisablehook = print_unraisable
        logging.raiseExceptions = loud


@contextmanager
def friendly_errors(advice: Callable[[], str] = str) -> Iterator[None]:
    """Turn faults into plain errors. ``advice`` says how to continue, if that is possible."""
    try:
        with _no_stray_tracebacks():
            yield
    except KeyboardInterrupt:
        logger.info(f"Interrupted. {advice()}".strip())
        raise
    except Exception as error:
        known = diagnose(error)
        if not known:
            raise
        would_recur = isinstance(known, OutOfMemoryError | DivergedError)
        if isinstance(known, RunError | DataError) and not would_recur and advice():
            known.args = (f"{known}\n{advice()}",)
        if known is error:
            raise
        raise known from error
