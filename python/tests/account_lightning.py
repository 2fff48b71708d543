"""Lightning's part of `account.py`, in a module that spawned processes can import."""

import lightning
import torch

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}


class Model(lightning.LightningModule):
    def __init__(self, feed, folder, run):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.feed, self.folder, self.run = feed, folder, run
        self.is_keyed = feed.kind in ("loader", "sampler")

    def train_dataloader(self):
        return self.feed.loader

    def on_train_epoch_start(self):
        if not self.is_keyed:
            self.feed.set_epoch(self.current_epoch)

    def training_step(self, batch, _):
        self.feed.note(self.current_epoch, batch)
        return self.weight.sum()

    def save(self):
        if self.run == "unbroken":
            self.trainer.save_checkpoint(f"{self.folder}/{self.feed.kind}.ckpt")

    def on_train_batch_end(self, _, __, number):
        if self.is_keyed and (self.current_epoch, number) == (1, 0):
            self.save()

    def on_train_epoch_end(self):
        if not self.is_keyed and self.current_epoch == 0:
            self.save()

    def on_train_end(self):
        self.feed.write(self.folder, self.run, self.global_rank)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(feed, folder, run, ranks, strategy):
    trainer = lightning.Trainer(accelerator="cpu", devices=ranks, strategy=strategy, max_epochs=3, **QUIET)
    trainer.fit(Model(feed, folder, run), ckpt_path=f"{folder}/{feed.kind}.ckpt" if run == "resumed" else None)
