import json
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from panosynth import UserError
from panotrain import load, weights
from panotrain.weights import read_weights, save_weights
from tests.train.models import tiny_network, tiny_weights


def rewrite_header(path, change):
    with safe_open(path, "pt") as file:
        header, tensors = json.loads(file.metadata()["panotrain"]), file.get_tensors()
    change(header)
    save_file(tensors, path.with_name("changed"), {"panotrain": json.dumps(header)})
    return path.with_name("changed")


def test_a_run_folder_rebuilds_its_network_without_drawing_random_numbers(tmp_path):
    network = tiny_network(max_depth=8.0).to(memory_format=torch.channels_last)
    save_weights(tmp_path / "model.safetensors", network, {"scenes": ["a"]})
    before = torch.get_rng_state()
    loaded = read_weights(tmp_path).network()
    assert torch.equal(before, torch.get_rng_state())
    assert loaded.spec == network.spec
    assert not loaded.training
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)
    assert read_weights(tmp_path).provenance == {"scenes": ["a"]}


def test_a_bundled_name_loads_from_float16(tmp_path, monkeypatch):
    network = tiny_network()
    half = {k: v.half() if v.is_floating_point() else v for k, v in network.state_dict().items()}
    save_weights(tmp_path / "small.safetensors", network, {}, half)
    monkeypatch.setattr(weights, "BUNDLED", tmp_path)
    loaded = read_weights("small").network().state_dict()
    torch.testing.assert_close(loaded, network.state_dict(), rtol=1e-3, atol=1e-6)


def test_a_version_1_file_stays_readable_and_gives_the_same_depth(tmp_path):
    """Release 0.1.0's `fit` wrote this file. Never regenerate it, nor the figures below."""
    packed = Path(__file__).with_name("weights_version_1.safetensors.xz").read_bytes()
    (tmp_path / "model.safetensors").write_bytes(lzma.decompress(packed))
    model = load(tmp_path, "cpu", precision="float32")
    spec = model.network.spec
    assert (spec.name, spec.size, spec.max_depth) == ("guidenet-small", (64, 32), 10)
    assert model.trained_patterns == ("scanning",)
    assert model.trained_scenes == {f"rooms/0/{room}" for room in (0, 3, 4, 5)}

    rows, columns = np.mgrid[:32, :64]
    rgb = np.dstack([4 * columns, 8 * rows, rows * columns % 256]).astype(np.uint8)
    sparse = (1 + rows / 16 + columns / 32) * ((rows % 2 == 0) & (columns % 4 == 0))
    row_means = [0.0218, 0.0669, 0.0721, 0.082, 0.1072, 0.1194, 0.1303, 0.1467]
    np.testing.assert_allclose(model.complete(rgb, sparse)[1::4].mean(1), row_means, atol=5e-4)


def test_a_run_named_like_the_bundled_model_is_pointed_out(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tiny_weights(Path("panofill/model.safetensors"))
    assert read_weights("./panofill").spec.name == "guidenet-small"
    assert read_weights("panofill").spec.name == "panofill"
    assert capsys.readouterr().err.count("write ./panofill") == 1


def test_the_header_is_format_1(tmp_path):
    with safe_open(tiny_weights(tmp_path / "w"), "pt") as file:
        header = json.loads(file.metadata()["panotrain"])
    assert header["format_version"] == 1
    assert header["network"]["name"] == "guidenet-small"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(format_version=2, network=None), "Upgrade"),
        (lambda header: header.pop("network"), "not a panotrain weights file"),
        (lambda header: header["network"].update(width=0.1), "does not fit"),
        (lambda header: header["network"].update(name="os:system"), "not built in"),
    ],
)
def test_other_headers_are_refused(tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        read_weights(rewrite_header(tiny_weights(tmp_path / "w"), change)).network()


def test_other_files_are_refused(tmp_path):
    whole = tiny_weights(tmp_path / "w").read_bytes()
    save_file({"a": torch.ones(1)}, tmp_path / "foreign")
    for content in (b"", whole[:-10], pickle.dumps({}), (tmp_path / "foreign").read_bytes()):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(UserError, match="not a panotrain weights file"):
            read_weights(tmp_path / "bad").network()


def test_a_wrong_model_says_what_to_give(tmp_path):
    for model, message in [(tmp_path, "holds no model"), ("unifuse", "fit"), ("lin", "linear")]:
        with pytest.raises(UserError, match=message):
            read_weights(model).network()


def test_weights_can_be_read_by_whoever_can_read_other_new_files(tmp_path):
    (tmp_path / "other").touch()
    assert tiny_weights(tmp_path / "w").stat().st_mode == (tmp_path / "other").stat().st_mode
