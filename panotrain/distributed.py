"""The ranks of a job, whether it runs alone, under `torchrun` or under `srun`."""

import atexit
import os
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple, TypeVar

import torch
import torch.distributed as dist

from panosynth.errors import UserError
from panosynth.machine import available_cores
from panosynth.progress import say
from panosynth.seeding import derive_seed

LOOPBACK = "127.0.0.1"
TIMEOUT = timedelta(minutes=30)
Value = TypeVar("Value")


class Launch(NamedTuple):
    rank: int = 0
    size: int = 1
    local_rank: int = 0


def launch() -> Launch:
    """This process's place in the job, from the launcher's environment."""
    env = os.environ
    if "RANK" in env and "WORLD_SIZE" in env:
        return Launch(int(env["RANK"]), int(env["WORLD_SIZE"]), int(env.get("LOCAL_RANK", 0)))
    # SLURM_NTASKS is also set in batch scripts and `srun --pty` shells, where no peer will come.
    if "SLURM_STEP_NUM_TASKS" in env and "SLURM_PTY_PORT" not in env:
        names = ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID")
        return Launch(*(int(env[name]) for name in names))
    return Launch()


@dataclass(frozen=True)
class World:
    """The ranks that work together. Each must make the same calls, in the same order."""

    rank: int = 0
    size: int = 1
    ranks_on_node: int = 1
    hosts: Any = None
    """A gloo group, through which ranks talk without waiting for their GPUs."""

    @property
    def first(self) -> bool:
        return self.rank == 0

    @property
    def cores(self) -> int:
        """This rank's share of the node, or fewer if its job grants no more."""
        return max(1, min(available_cores(), (os.cpu_count() or 1) // self.ranks_on_node))

    def say(self, message: str) -> None:
        if self.first:
            say(message)

    def share(self, items: Sequence[Value]) -> Sequence[Value]:
        """This rank's items, without padding: each goes to exactly one rank."""
        return items[self.rank :: self.size]

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, in rank order, on every rank."""
        values = [value] * self.size
        if self.size > 1:
            with _peers():
                dist.all_gather_object(values, value, self.hosts)
        return values

    def any(self, *flags: bool) -> list[bool]:
        """For each flag, whether some rank has raised it."""
        if self.size == 1:
            return list(flags)
        return [bool(n) for n in self.sum(torch.tensor(flags, dtype=torch.int32)).tolist()]

    def sum(self, tensor: torch.Tensor) -> torch.Tensor:
        """Add up `tensor` over the ranks, in place."""
        if self.size > 1:
            with _peers():
                dist.all_reduce(tensor, group=None if tensor.is_cuda else self.hosts)
        return tensor

    def copy_from_first(self, tensors: Sequence[torch.Tensor]) -> None:
        if self.size > 1:
            with _peers():
                for tensor in tensors:
                    dist.broadcast(tensor, 0)

    def on_first(self, action: Callable[[], Value]) -> Value:
        """Run `action` on the first rank. All ranks get its result, or its error."""
        outcome: Any = None
        if self.first:
            try:
                outcome = action()
            except (UserError, OSError) as error:
                outcome = error
        outcome = self.gather(outcome)[0]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


@cache
def join(device: torch.device) -> World:
    """Meet the other ranks. They stay together until the process ends."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if not dist.is_initialized():
        if launch().size == 1:
            return World()
        _start_group(device)
    hosts = dist.new_group(backend="gloo", timeout=TIMEOUT)
    rank, size = dist.get_rank(), dist.get_world_size()
    nodes = World(rank, size, hosts=hosts).gather(socket.gethostname())
    world = World(rank, size, nodes.count(nodes[rank]), hosts)
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(min(torch.get_num_threads(), world.cores))
    return world


def meeting_point() -> tuple[str, int]:
    """The first rank's address and port: as given, or else worked out from the SLURM step."""
    env = os.environ
    address = env.get("MASTER_ADDR")
    if not address and int(env.get("SLURM_STEP_NUM_NODES", 1)) > 1:
        # The first of a list such as gpu[03-05,09],fat1 is gpu03.
        address = re.sub(r"\[(\d+)[^]]*\]", r"\1", env["SLURM_STEP_NODELIST"]).split(",")[0]
    step = derive_seed(env.get("SLURM_JOB_ID", ""), env.get("SLURM_STEP_ID", ""))
    return address or LOOPBACK, int(env.get("MASTER_PORT", 20000 + step % 10000))


def _start_group(device: torch.device) -> None:
    rank, size, _ = launch()
    address, port = meeting_point()
    store = None
    # torchrun's first node may call itself localhost while others reach it by name.
    one_node = int(os.environ.get("LOCAL_WORLD_SIZE", size)) == size
    if one_node and address in (LOOPBACK, "localhost"):
        # A job on one node need not listen to the network, as torch otherwise would.
        os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
        if "TORCHELASTIC_RUN_ID" not in os.environ:
            listener = socket.create_server((LOOPBACK, port)).detach() if rank == 0 else None
            store = dist.TCPStore(
                LOOPBACK, port, size, rank == 0, TIMEOUT, master_listen_fd=listener
            )
    os.environ.update(MASTER_ADDR=address, MASTER_PORT=str(port))
    backend = "nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=TIMEOUT)
    atexit.register(dist.destroy_process_group)


@contextmanager
def leaving_on_failure(unless: type[Exception]) -> Iterator[None]:
    """Closing NCCL in good order waits for the other ranks, which would be waiting for this one.

    `unless` is what all ranks raise together.
    """
    try:
        yield
    except BaseException as error:
        if not isinstance(error, unless) and dist.is_initialized() and dist.get_backend() == "nccl":
            atexit.unregister(dist.destroy_process_group)
        raise


@contextmanager
def _peers() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise UserError(
            f"Lost contact with another rank; its own message gives the cause. ({error})"
        ) from None
