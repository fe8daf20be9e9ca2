"""``--gpus N``: start a process for each device of this machine, and end them all when one fails.

``torch.multiprocessing.start_processes`` returns no result, and reports the process that exits first, which
may only have lost contact with the one that failed.
"""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import torch
from mmengine.registry import (
    HOOKS,
    METRICS,
    OPTIM_WRAPPER_CONSTRUCTORS,
    OPTIMIZERS,
    PARAM_SCHEDULERS,
    VISBACKENDS,
)

from actiontk.config.config_file import custom_imports
from actiontk.config.experiment import Experiment, import_module
from actiontk.console import show_messages
from actiontk.engine.dist import init_dist, world_size
from actiontk.errors import ConfigError, LostContactError, RunError
from actiontk.faults import diagnose
from actiontk.loading.workers import exit_with_parent
from actiontk.plugins.registries import REGISTRIES

_GRACE_SECONDS = 5
_MMENGINE_REGISTRIES = (HOOKS, METRICS, OPTIM_WRAPPER_CONSTRUCTORS, OPTIMIZERS, PARAM_SCHEDULERS, VISBACKENDS)


@dataclass(frozen=True)
class Launcher:
    """Runs work on ``gpus`` new processes, or else in this one."""

    device: torch.device
    gpus: int = 1

    def __post_init__(self) -> None:
        if self.gpus < 1:
            raise ConfigError(f"--gpus must be at least 1, not {self.gpus}.")
        if self.gpus > 1 and world_size() > 1:
            raise ConfigError("torchrun or Slurm has started the processes already, so leave out --gpus.")
        if self.gpus > 1 and self.device.index is not None:
            raise ConfigError(f"Choose the GPUs with CUDA_VISIBLE_DEVICES, not with --device {self.device}.")
        if self.device.type == "cuda" and self.gpus > torch.cuda.device_count():
            raise ConfigError(f"--gpus is {self.gpus}, but torch sees {torch.cuda.device_count()}.")

    @property
    def processes(self) -> int:
        """How many processes share the work, whoever starts them."""
        return self.gpus * world_size()

    def run[T](self, work: Callable[[torch.device], T], experiment: Experiment) -> T:
        """Call ``work`` with each process's device, and return the first process's result."""
        if self.gpus == 1:
            return work(self.device)
        # As bytes, since multiprocessing's own pickler would make the processes share their weights.
        job = multiprocessing.get_start_method(), _registering_modules(experiment), pickle.dumps(work)
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
        started: dict[Connection, BaseProcess] = {}
        with tempfile.TemporaryDirectory() as folder:
            try:
                for rank in range(self.gpus):
                    ours, theirs = context.Pipe()
                    place = rank, self.gpus, self.device.type, str(Path(folder, "store"))
                    process = context.Process(target=_serve, args=(theirs, *place), name=f"Process {rank}")
                    process.start()
                    theirs.close()
                    started[ours] = process
                for connection in started:
                    with contextlib.suppress(ConnectionError):  # Its death is reported below.
                        connection.send(job)
                result: T = _outcomes(started)[0]
                _join(started.values())
                return result
            finally:
                _stop(started.values())


def _registering_modules(experiment: Experiment) -> list[str]:
    """Name the modules that a new process must import to know the same components."""
    modules = [module for stream in experiment.streams.values() for module in custom_imports(stream)]
    named = repr(experiment.streams)
    for registry in (*REGISTRIES.values(), *_MMENGINE_REGISTRIES):
        modules += [cls.__module__ for name, cls in registry.module_dict.items() if repr(name) in named]
    return modules


def _outcomes(started: dict[Connection, BaseProcess]) -> Sequence[Any]:
    """Wait for every result. Raise the fault that came first, not those that it caused in the others."""
    outcomes: dict[Connection, Any] = {}
    lost = None
    while len(outcomes) < len(started):
        waiting = [connection for connection in started if connection not in outcomes]
        ready = wait(waiting, _GRACE_SECONDS if lost else None)
        if not ready:
            break
        for connection in waiting:
            if connection not in ready:
                continue
            outcome = outcomes[connection] = _receive(connection, started[connection])
            if isinstance(outcome, LostContactError):
                lost = outcome
            elif isinstance(outcome, BaseException):
                raise outcome
    if lost:
        raise lost
    return [outcomes[connection] for connection in started]


def _receive(connection: Connection, process: BaseProcess) -> Any:
    """Return what a process has sent. If it died instead, say how."""
    try:
        return connection.recv()
    except (EOFError, ConnectionError):
        process.join(_GRACE_SECONDS)
    code = process.exitcode or 0
    if code < 0:
        raise RunError(f"{process.name} of the job was killed by {signal.Signals(-code).name}.")
    raise RunError(f"{process.name} of the job exited with status {code}.")


def _join(processes: Collection[BaseProcess]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))


def _stop(processes: Collection[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    _join(processes)
    for process in processes:
        process.kill()
        process.join()


def _serve(connection: Connection, rank: int, count: int, device: str, store: str) -> None:
    """Run as one process of the job. Errors go to the parent, which prints them and handles Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    os.environ.update(
        RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(count), LOCAL_WORLD_SIZE=str(count)
    )
    if sys.platform == "linux":  # On one machine, nothing need listen to the network.
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, "lo")
    sys.stdout = sys.stderr  # Standard output is for the parent's result.
    start_method, modules, work = connection.recv()
    multiprocessing.set_start_method(start_method, force=True)  # Or loader workers would be spawned too.
    try:
        for module in modules:
            import_module(module)
        with show_messages(), init_dist(device, store) as target:
            connection.send(pickle.loads(work)(target))
    except Exception as error:
        known = diagnose(error)
        if not known:
            raise
        connection.send(known)
