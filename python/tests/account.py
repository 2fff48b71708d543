"""One training script for each trainer and each way of feeding. It writes down what reaches the model.

Sample `n` shows `n` in its first channel, and has the label `n`. Noise in its second channel tells its draws, and a
schedule puts the epoch into its third.
"""

import json
import os
import sys
from pathlib import Path

import augspec.torch
import numpy as np
import torch
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler

SAMPLES, BATCH, EPOCHS = 22, 4, 3
FEEDS = ["loader", "sampler", "dataset", "transform"]
# Those that bring their own draws, and can be resumed inside an epoch.
KEYED = FEEDS[:2]

CONFIG = """
variables: {epoch: {by epoch: {0: 0, 9: 9}, between: linear}}
inputs: {image: {kind: image, dtype: float32}, label: {kind: label}}
steps:
  - gaussian noise: {std: [1, 1]}
  - normalize: {mean: [0, 0, $(-1000 * epoch)], std: [1000, 1, 1000]}
data: {shuffle: true}
"""


class Pictures(torch.utils.data.Dataset):
    def __init__(self, transform=None, samples=SAMPLES):
        self.transform, self.length = transform, samples

    def __len__(self):
        return self.length

    def __getitem__(self, number):
        image = np.float32([[[1000 * number, 0, 0]] * 2])
        return {"image": self.transform(image) if self.transform else image, "label": number}


class Generator(torch.Generator):
    """Torch cannot hand the state of its own to a spawned process."""

    def __reduce__(self):
        return Generator, ()


class Feed:
    """`set_epoch` is what the manual asks a program to call before each epoch, if its trainer does not."""

    def __init__(self, kind, shares=False, workers=0, samples=SAMPLES):
        self.kind, self.seen = kind, []
        pipeline = augspec.load(CONFIG, {"inputs.label": None} if kind == "transform" else {}, threads=1)
        if kind == "loader":
            self.told = self.loader = augspec.torch.Loader(pipeline, Pictures(samples=samples), batch_size=BATCH)
            return
        if kind == "transform":
            self.told = augspec.torch.Transform(pipeline)
            dataset = Pictures(self.told)
        else:
            self.told = dataset = augspec.torch.Dataset(Pictures(samples=samples), pipeline)
        if kind == "sampler":
            self.told = dataset.sampler()
        self.order = Generator()
        of_torch = DistributedSampler(dataset) if shares else RandomSampler(dataset, generator=self.order)
        sampler = self.told if kind == "sampler" else of_torch
        # With a generator of its own, starting a pass takes nothing from the global one.
        self.loader = DataLoader(dataset, BATCH, sampler=sampler, num_workers=workers, generator=Generator())

    def set_epoch(self, epoch):
        self.told.set_epoch(epoch)
        torch.manual_seed(epoch)
        self.order.manual_seed(epoch)
        getattr(self.loader.sampler, "set_epoch", int)(epoch)

    def note(self, epoch, batch):
        first = batch["image"][:, 0, 0].tolist()
        shown = [[round(number), draw, round(scheduled)] for number, draw, scheduled in first]
        self.seen.append({"epoch": epoch, "shown": shown, "labels": batch["label"].tolist()})

    def write(self, folder, run, rank):
        Path(folder, f"{self.kind}-{run}-{rank}.json").write_text(json.dumps(self.seen))
        self.seen = []


def loop(folder, rank, wrap=lambda loader: loader, shares=False):
    """A program's own loop. `resumed` goes on from epoch 1, for the keyed feeds after its first batch."""
    state = None
    for kind in FEEDS:
        for run in "unbroken", "resumed":
            feed = Feed(kind, shares)
            wrapped = wrap(feed.loader)
            first = 0 if run == "unbroken" else 1
            if run == "resumed" and kind == "loader":
                feed.loader.load_state_dict(state)
            elif run == "resumed" and kind == "sampler":
                feed.told.set_epoch(1, skip=BATCH)
            for epoch in range(first, EPOCHS):
                if kind not in KEYED:
                    feed.set_epoch(epoch)
                    # The wrappers count the epochs of torch's sampler from 0.
                    wrapped.iteration = wrapped._num_iter_calls = epoch
                for number, batch in enumerate(wrapped):
                    feed.note(epoch, batch)
                    if (kind, epoch, number, run) == ("loader", 1, 0, "unbroken"):
                        state = feed.loader.state_dict()
            feed.write(folder, run, rank)


def plain(folder, ranks):
    if ranks > 1:
        torch.distributed.init_process_group("gloo")
    loop(folder, int(os.environ.get("RANK", "0")), shares=ranks > 1)


def fabric(folder, ranks):
    from lightning import Fabric

    fabric = Fabric(accelerator="cpu", devices=ranks)
    fabric.launch()
    loop(folder, fabric.global_rank, fabric.setup_dataloaders)


def accelerate(folder, ranks):
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True)

    def prepare(loader):
        # Accelerate fills the last batches of torch's own sampler up with repeats.
        accelerator.even_batches = not isinstance(loader.sampler, RandomSampler)
        return accelerator.prepare(loader)

    loop(folder, accelerator.process_index, prepare)


def evaluate(folder, transformers):
    """The Trainer joins the ranks' tensors, and must get each sample once, in order."""

    class Model(torch.nn.Linear):
        def forward(self, image, label, index):
            return {"loss": self.bias.sum(), "shown": image[:, 0, 0, 0].round()}

    class Trainer(transformers.Trainer):
        def get_test_dataloader(self, dataset):
            return augspec.torch.Loader(augspec.load(CONFIG, {"data.shuffle": False}), dataset, batch_size=BATCH)

    arguments = transformers.TrainingArguments(folder, use_cpu=True, report_to=[], label_names=["label"])
    for samples in 9, 11, 16:
        found = Trainer(Model(1, 1), arguments).predict(Pictures(samples=samples))
        assert found.predictions.tolist() == found.label_ids.tolist() == list(range(samples))


def hugging_face(folder, ranks):
    import transformers

    class Model(torch.nn.Linear):
        def forward(self, image, label, index=None):
            feed.note(int(trainer.state.epoch), {"image": image, "label": label})
            return {"loss": self.weight.sum() + self.bias.sum()}

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            return self.accelerator.prepare(feed.loader)

    class Epochs(transformers.TrainerCallback):
        def on_epoch_begin(self, args, state, control, **_):
            if feed.kind not in KEYED:
                # The Trainer saves and restores torch's generator itself.
                with torch.random.fork_rng():
                    feed.set_epoch(int(state.epoch))

    evaluate(folder, transformers)
    steps = -(-SAMPLES // (BATCH * ranks))
    for kind in FEEDS:
        for run in "unbroken", "resumed":
            feed = Feed(kind)
            output = f"{folder}/{kind}"
            arguments = transformers.TrainingArguments(
                output,
                num_train_epochs=EPOCHS,
                save_steps=steps + (kind in KEYED),
                use_cpu=True,
                report_to=[],
                disable_tqdm=True,
                accelerator_config={"even_batches": kind in KEYED},
            )
            trainer = Trainer(Model(1, 1), arguments, train_dataset=Pictures(), callbacks=[Epochs()])
            trainer.train(f"{output}/checkpoint-{arguments.save_steps}" if run == "resumed" else None)
            feed.write(folder, run, trainer.accelerator.process_index)
            trainer.accelerator.wait_for_everyone()


def lightning(folder, ranks, strategy="ddp"):
    from account_lightning import fit

    for kind in FEEDS:
        for run in "unbroken", "resumed":
            fit(Feed(kind, workers=int(kind == "sampler" and strategy == "ddp")), folder, run, ranks, strategy)


def lightning_spawn(folder, ranks):
    lightning(folder, ranks, "ddp_spawn")


if __name__ == "__main__":
    trainer, folder, ranks = sys.argv[1:]
    globals()[trainer](folder, int(ranks))
