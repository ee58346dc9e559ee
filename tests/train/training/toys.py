"""A tiny network, caches whose frames can be told apart, and runs in processes of their own."""

import json
import multiprocessing
import os
import socket
import zlib
from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from panosynth.errors import UserError
from panotrain import fit
from panotrain.training.interruption import EXIT_STATUS, Interrupted
from panotrain.weights import read_weights
from tests.caches import cache_of, random_frames

QUICK = {
    "batch_size": 4,
    "pretrain.epochs": 2,
    "finetune.epochs": 2,
    "mask.patch": 4,
    "runtime.device": "cpu",
    "runtime.precision": "float32",
    "runtime.tensorboard": False,
    "runtime.micro_batch": 64,
}
TIMINGS = ("samples_per_second", "data_wait")

# On import, since any earlier test may start the server, and each rank would then import torch.
multiprocessing.set_forkserver_preload([__name__, "panotrain.training.fitting", "torch._dynamo"])


def numbered_frames(count, first=1, **options):
    """The red channel of each holds its number."""
    frames = random_frames(count, **{"size": (32, 16), "seed": first} | options)
    for number, frame in enumerate(frames, start=first):
        frame.rgb[..., 0] = number
    return frames


def toy_cache(path, train=11, val=3, test=0, first=1, **options):
    splits = ["train"] * train + ["val"] * val + ["test"] * test
    frames = numbered_frames(len(splits), first)
    return cache_of(path, frames, **{"splits": splits, "name": path.name} | options).path


def without_dense(frames):
    kept = np.random.default_rng(0).random(frames[0].depth.shape) < 0.3
    return [replace(frame, depth=None, measured=frame.depth * kept) for frame in frames]


def numbers(rgb):
    return (rgb[:, 0].amax((1, 2)) * 255).round().int().tolist()


class Toy(nn.Module):
    """Notes the frames of each call. `on_call(toy)` may send a signal, or return a factor."""

    def __init__(self, plain=False, on_call=None):
        super().__init__()
        torch.manual_seed(0)
        extras = [] if plain else [nn.BatchNorm2d(6), nn.Dropout(0.2)]
        self.body = nn.Sequential(nn.Conv2d(4, 6, 3, padding=1), *extras, nn.Tanh())
        self.head = nn.Conv2d(6, 1, 3, padding=1)
        self.on_call = on_call
        self.trained, self.validated = [], []

    def forward(self, rgb, sparse, camera):
        sums = [zlib.crc32(depth.cpu().numpy().tobytes()) for depth in sparse]
        calls = self.trained if self.training else self.validated
        calls.append(list(zip(numbers(rgb), sums, strict=True)))
        factor = self.on_call(self) if self.on_call else None
        inputs = torch.cat([rgb, sparse], 1) * (1 if factor is None else factor)
        return self.head(self.body(inputs)) + 3


def flat(calls):
    return [tuple(frame) for call in calls for frame in call]


def fit_toy(caches, run, toy=None, changes=None, **options):
    toy = Toy() if toy is None else toy
    fit(caches, run, network=toy, overrides=QUICK | (changes or {}), **options)
    return toy


def history(run):
    """metrics.jsonl, without the figures that depend on the clock."""
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [{key: value for key, value in row.items() if key not in TIMINGS} for row in rows]


def same_weights(first, second):
    ours, theirs = read_weights(first).state, read_weights(second).state
    return ours.keys() == theirs.keys() and all(torch.equal(ours[k], theirs[k]) for k in ours)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def in_processes(cache, run, changes, ranks=1, plain=False, signal_at=None):
    """Fit a toy on `ranks` processes. Returns each one's exit status, and what it saw.

    With `signal_at=(signal, call)`, the last rank signals itself in that training call.
    """
    context = multiprocessing.get_context("forkserver")
    place = {"WORLD_SIZE": ranks, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    notes = [run.with_name(f"{run.name}-rank-{rank}.json") for rank in range(ranks)]
    processes = []
    for rank, note in enumerate(notes):
        note.write_text("{}")
        plan = signal_at if rank == ranks - 1 else None
        arguments = (place | {"RANK": rank}, note, cache, run, changes, plain, plan)
        processes.append(context.Process(target=_one_rank, args=arguments, daemon=True))
        processes[-1].start()
    for process in processes:
        process.join(600)
    return [process.exitcode for process in processes], [json.loads(n.read_text()) for n in notes]


def _one_rank(place, note, cache, run, changes, plain, signal_at):
    os.environ.update({name: str(value) for name, value in place.items()})
    torch.set_num_threads(1)

    def signal_once(toy):
        if signal_at and toy.training and len(toy.trained) == signal_at[1]:
            os.kill(os.getpid(), signal_at[0])

    toy, gradients, status, error = Toy(plain, signal_once), [], 0, None

    def note_gradient(*_):
        gradients.append(torch.cat([each.grad.flatten() for each in toy.parameters()]).tolist())

    register_optimizer_step_pre_hook(note_gradient)
    try:
        fit_toy(cache, run, toy, changes)
    except Interrupted:
        status = EXIT_STATUS
    except UserError as problem:
        status, error = 1, str(problem)
    seen = {"trained": toy.trained, "validated": toy.validated, "gradients": gradients}
    note.write_text(json.dumps(seen | {"error": error}))
    raise SystemExit(status)
