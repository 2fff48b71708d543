"""A ViT in Hugging Face's `Trainer`, fed through its converted processor. `tests/slow/vit` runs a pretrained one."""

import os

import augspec
import augspec.torch
import torch
import transformers
from helpers import photos

PRETRAINED = os.environ.get("AUGSPEC_TEST_VIT")
TINY = {"image_size": 32, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def new_model():
    torch.manual_seed(0)
    model = transformers.ViTForImageClassification
    if PRETRAINED:
        return model.from_pretrained(PRETRAINED, num_labels=2, ignore_mismatched_sizes=True)
    return model(transformers.ViTConfig(num_labels=2, **TINY))


def test_it_resumes_to_the_same_weights(tmp_path):
    photos(tmp_path / "photos/cat", 3, "jpg", (60, 80))
    photos(tmp_path / "photos/dog", 3, "jpg", (90, 50))
    if PRETRAINED:
        processor = transformers.AutoImageProcessor.from_pretrained(PRETRAINED)
    else:
        processor = transformers.ViTImageProcessor(size=32)
    layer = {"data": {"labels": "folders", "shuffle": True}, "outputs": {"label": {"name": "labels"}}}
    pipeline = augspec.load([augspec.convert(processor), layer])

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            return augspec.torch.Loader(pipeline, tmp_path / "photos", batch_size=2)

    def trained(checkpoint=None):
        arguments = transformers.TrainingArguments(
            tmp_path / "run", num_train_epochs=2, save_steps=4, use_cpu=True, report_to=[], disable_tqdm=True
        )
        # The `Trainer` itself does not find a ViT's layers under the names that it has saved them by.
        model = transformers.ViTForImageClassification.from_pretrained(checkpoint) if checkpoint else new_model()
        assert Trainer(model, arguments).train(checkpoint).global_step == 6
        return model.state_dict()

    unbroken = trained()
    resumed = trained(str(tmp_path / "run/checkpoint-4"))
    assert not torch.equal(unbroken["classifier.weight"], new_model().classifier.weight)
    assert all(torch.equal(unbroken[name], resumed[name]) for name in unbroken)
