import argparse
import json

import huggingface_hub
import pytest
import timm
import torch
import yaml
from huggingface_hub.errors import EntryNotFoundError
from safetensors.torch import save_file
from support import write

from lcl_core import LclError
from lcl_core.config.loading import load_config
from lcl_core.models.encoder import Encoder
from lcl_core.models.foreign import read_record, write_weights
from lcl_core.models.frozen import fold_batch_norm
from lcl_core.pretraining.start import starts
from lcl_core.pretraining.trial import try_encoders

STATISTICS = {"mean": [0.4, 0.3, 0.2], "std": [0.3, 0.2, 0.1]}
TOLD = {f"encoder.{key}": value for key, value in STATISTICS.items()}


def reused(path, settings=None, preset="imagenet"):
    return starts(load_config(preset, {"reuse.encoder": path} | (settings or {})))[1]


def prefixed(prefix, weights):
    return {prefix + name: each for name, each in weights.items()}


def hollow_weights(name, **options):
    with torch.device("meta"):
        weights = timm.create_model(name, **options).state_dict()
    return {n: torch.zeros(()).expand(each.shape) for n, each in weights.items()}


@pytest.fixture(scope="module")
def vit():
    torch.manual_seed(0)
    return timm.create_model("test_vit", num_classes=0, img_size=64).eval()


@pytest.fixture(scope="module")
def resnet():
    return timm.create_model("test_resnet", num_classes=5).state_dict()


def as_retfound(weights):
    decoder = {"mask_token": torch.ones(1, 1, 8), "decoder_blocks.0.norm1.bias": torch.ones(8)}
    return {"model": weights | decoder, "optimizer": {"state": {}}, "args": argparse.Namespace(a=1)}


def as_dino(weights):
    head = {"head.mlp.0.weight": torch.ones(2, 2)}
    student = {name: each * 0 for name, each in prefixed("module.backbone.", weights).items()}
    return {"student": student, "teacher": prefixed("backbone.", weights) | head, "epoch": 3}


def as_dinov2(weights):
    chunked = {name.replace("blocks.", "blocks.0."): each for name, each in weights.items()}
    return {"teacher": prefixed("backbone.", chunked | {"mask_token": torch.ones(1, 8)})}


def as_lightning(weights):
    return {"state_dict": prefixed("model.", weights)}


@pytest.mark.parametrize("form", [as_retfound, as_dino, as_dinov2, as_lightning])
def test_a_checkpoint_of_another_program_and_size_fills_the_encoder(form, vit, tmp_path):
    torch.save(form(dict(vit.state_dict())), tmp_path / "a.pth")
    encoder = Encoder.start(reused(tmp_path / "a.pth", TOLD | {"encoder.architecture": "test_vit"}))
    ours = encoder.network.state_dict()
    assert all(ours[n].equal(each) for n, each in vit.state_dict().items() if n != "pos_embed")
    # Resized there and back, the positions blur a little.
    images = torch.rand(1, 3, 64, 64)
    theirs = vit.forward_features((images - encoder.mean) / encoder.std)[:, 1:]
    torch.testing.assert_close(encoder.eval()(images).flatten(2).mT, theirs, atol=0.05, rtol=0)


@pytest.mark.parametrize("form", [as_retfound, as_dino, as_dinov2])
def test_a_foundation_models_checkpoint_takes_imagenets_normalisation(form, vit, tmp_path):
    path, named = tmp_path / "a.pth", {"encoder.architecture": "test_vit"}
    torch.save(form(dict(vit.state_dict())), path)
    start = reused(path, named)
    assert (start.mean, start.std) == ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    assert list(reused(path, named | TOLD).mean) == STATISTICS["mean"]


def test_other_checkpoints_of_transformers_are_asked_for_their_normalisation(vit, tmp_path):
    torch.save(as_lightning(vit.state_dict()), tmp_path / "a.pth")
    with pytest.raises(LclError, match="does not say the mean and std"):
        reused(tmp_path / "a.pth", {"encoder.architecture": "test_vit"})
    beit = hollow_weights("beit_base_patch16_224") | {"mask_token": torch.ones(1, 1, 768)}
    torch.save({"model": beit}, tmp_path / "a.pth")
    with pytest.raises(LclError, match="does not say the mean and std"):
        reused(tmp_path / "a.pth", {"encoder.architecture": "beit_base_patch16_224"})


def test_a_transformer_that_was_fine_tuned_with_a_norm_after_pooling_is_refused(tmp_path):
    weights = hollow_weights("vit_large_patch16_224", global_pool="avg", num_classes=5)
    torch.save({"model": weights}, tmp_path / "a.pth")
    with pytest.raises(LclError, match=r"\(fc_norm\).*Give the pretrained checkpoint"):
        reused(tmp_path / "a.pth", TOLD)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"norm.bias": None}, "missing: norm.bias"),
        ({"blocks.9.norm1.bias": torch.ones(1)}, "unexpected: blocks.9"),
        ({"patch_embed.proj.weight": torch.ones(64, 3, 8, 8)}, "another shape: patch_embed"),
    ],
)
def test_a_checkpoint_that_does_not_fill_the_encoder_is_refused(change, message, vit, tmp_path):
    weights = {n: each for n, each in (vit.state_dict() | change).items() if each is not None}
    torch.save(as_retfound(weights), tmp_path / "a.pth")
    with pytest.raises(LclError, match=message):
        reused(tmp_path / "a.pth", TOLD | {"encoder.architecture": "test_vit"})


@pytest.mark.parametrize("name", ["resnet34", "vit_large_patch16_224", "vit_small_patch14_dinov2"])
def test_the_architecture_is_found_from_the_shapes(name, tmp_path):
    torch.save({"model": hollow_weights(name)}, tmp_path / "a.pth")
    assert reused(tmp_path / "a.pth", TOLD).architecture == name


@pytest.mark.parametrize("file", ["a.pt", "a.safetensors"])
def test_a_files_record_gives_its_network_and_normalisation(file, resnet, tmp_path):
    path, record = tmp_path / file, {"encoder": STATISTICS | {"architecture": "test_resnet"}}
    write_weights(path, resnet, record, as_safetensors=file != "a.pt")
    assert read_record(path) == record
    assert Encoder.start(reused(path)).spec == record["encoder"]
    assert reused(path, {"encoder.mean": [0, 0, 0]}).mean == (0, 0, 0)
    with pytest.raises(LclError, match=r"trained with the mean \[0.4, 0.3, 0.2\], and the preset"):
        reused(path, preset="released")


def test_a_file_that_does_not_say_its_normalisation_takes_none_unasked(resnet, tmp_path):
    path, named = tmp_path / "a.pt", {"encoder.architecture": "test_resnet"}
    torch.save(resnet, path)
    other = {"architecture": "test_vit", "pretrained_cfg": STATISTICS}
    write(tmp_path / "config.json", json.dumps(other))
    with pytest.raises(LclError, match=r"(?s)does not say the mean and std.*encoder\.mean="):
        reused(path, named)
    assert reused(path, {"encoder.architecture": "test_resnet.r160_in1k"}).mean == (0.5, 0.5, 0.5)

    earlier_run = load_config("imagenet", named | {"encoder.weights": path}).dump()
    saved = load_config(write(tmp_path / "config.yaml", yaml.safe_dump(earlier_run)))
    assert starts(saved)[0].mean == (0.5, 0.5, 0.5)


@pytest.mark.parametrize("key", ["encoder.architecture", "encoder.weights", "reuse.encoder"])
def test_a_name_on_the_hub_becomes_a_file_and_a_timm_name(key, resnet, tmp_path, monkeypatch):
    def download(repository, filename, revision):
        assert repository == f"someone/{key}"
        if not (tmp_path / filename).exists():
            raise EntryNotFoundError(filename)
        return tmp_path / filename

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    save_file(resnet, tmp_path / "model.safetensors")
    config = {"architecture": "test_resnet", "pretrained_cfg": STATISTICS}
    write(tmp_path / "config.json", json.dumps(config))
    own, other = starts(load_config("imagenet", {key: f"hf-hub:someone/{key}"}))
    encoder = Encoder.start(other or own)
    assert encoder.spec == STATISTICS | {"architecture": "test_resnet"}
    assert encoder.network.state_dict()["conv1.0.weight"].equal(resnet["conv1.0.weight"])


def test_transformers_attention_is_joined_in_timms_order(vit, tmp_path):
    theirs = {}
    for name, each in vit.state_dict().items():
        for old, new in {
            "cls_token": "embeddings.cls_token",
            "pos_embed": "embeddings.position_embeddings",
            "patch_embed.proj": "embeddings.patch_embeddings.projection",
            "blocks.": "encoder.layer.",
            "attn.proj": "attention.output.dense",
            "norm.": "layernorm.",
        }.items():
            name = name.replace(old, new)
        if "qkv" not in name:
            theirs[name] = each
            continue
        for role, part in zip(("query", "key", "value"), each.chunk(3), strict=True):
            theirs[name.replace("attn.qkv", f"attention.attention.{role}")] = part.clone()
    save_file(theirs, tmp_path / "model.safetensors")
    processor = {f"image_{key}": value for key, value in STATISTICS.items()}
    write(tmp_path / "preprocessor_config.json", json.dumps(processor))
    start = reused(tmp_path / "model.safetensors", {"encoder.architecture": "test_vit"})
    assert (
        Encoder.start(start).network.blocks[0].attn.qkv.weight.equal(vit.blocks[0].attn.qkv.weight)
    )
    assert list(start.std) == STATISTICS["std"]

    (tmp_path / "preprocessor_config.json").unlink()
    save_file(theirs | {"embeddings.mask_token": torch.ones(8)}, tmp_path / "masked.safetensors")
    with pytest.raises(LclError, match="does not say the mean and std"):
        reused(tmp_path / "masked.safetensors", {"encoder.architecture": "test_vit"})


def test_a_network_of_one_size_is_refused_by_the_trial_with_that_size():
    with pytest.raises(LclError, match=r"fails on pictures of 512 px.*preprocessing\.size=224"):
        try_encoders(load_config("imagenet", {"encoder.architecture": "levit_conv_128s"}))


def test_folding_batch_norms_changes_neither_the_output_nor_the_original():
    network, images = timm.create_model("test_resnet"), torch.rand(4, 3, 32, 32)
    network(images)
    expected = network.eval()(images)
    folded = fold_batch_norm(network)
    assert not any(isinstance(each, torch.nn.BatchNorm2d) for each in folded.modules())
    torch.testing.assert_close(folded(images), expected, atol=1e-5, rtol=1e-4)
    assert network(images).equal(expected)
