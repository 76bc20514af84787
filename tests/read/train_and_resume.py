"""`train_and_resume.py DATASET OUT`: two gloo ranks train, are killed, and go on as three."""

import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import torch
import torch._dynamo  # DDP imports it. Once here is cheaper than once in each rank.
import torch.distributed as dist

import shardwright

SAVED_AFTER, KILLED_AFTER = 7, 9


def augmented(example, generator):
    return {"n": example["n"], "noise": generator.random()}


def train(dataset, out, rank, ranks):
    os.setpgid(0, 0)  # The kill reaches this rank and its workers, and nothing else.
    data = shardwright.load(dataset, split="train", features=["n"])
    size, workers = (16, 2) if ranks == 2 else (25, 1)
    loader = shardwright.torch.DataLoader(
        data, size, shuffle_seed=7, transform=augmented, num_workers=workers
    )
    dist.init_process_group("gloo", f"file://{out}/store-{ranks}", rank=rank, world_size=ranks)
    model, checkpoint = torch.nn.Linear(1, 1, bias=False).double(), out / "checkpoint.json"
    if ranks == 3:
        saved = json.loads(checkpoint.read_text())
        loader.load_state_dict(saved["loader"])
        torch.nn.init.constant_(model.weight, saved["weight"])
    parallel, steps = torch.nn.parallel.DistributedDataParallel(model), 0
    for epoch in range(loader.epoch, 2):
        for batch in loader:
            model.zero_grad()
            (parallel(batch["noise"][:, None]) - 1).square().mean().backward()
            model.weight.data -= 0.01 * model.weight.grad
            steps, weight = steps + 1, model.weight.item()
            examples = list(zip(batch["n"].tolist(), batch["noise"].tolist(), strict=True))
            with open(out / f"{rank}-of-{ranks}.jsonl", "a") as log:
                print(
                    json.dumps({"epoch": epoch, "examples": examples, "weight": weight}), file=log
                )
            if (ranks, rank, steps) == (2, 1, SAVED_AFTER):
                state = {"loader": loader.state_dict(), "weight": weight, "steps": steps}
                checkpoint.write_text(json.dumps(state))
            if (ranks, steps) == (2, KILLED_AFTER):
                os.killpg(os.getpid(), signal.SIGKILL)
    dist.destroy_process_group()


def run(ranks):
    fork, arguments = multiprocessing.get_context("fork"), (sys.argv[1], Path(sys.argv[2]))
    processes = [fork.Process(target=train, args=(*arguments, n, ranks)) for n in range(ranks)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(180)
        process.kill()
    return [process.exitcode for process in processes]


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    assert -signal.SIGKILL in run(2)
    assert run(3) == [0, 0, 0]
