"""The recommender and the loss term on a GPU. Without one, these are skipped."""

import numpy as np
import pytest
import torch

from evenhand import InputError, rec
from evenhand.nn import FairnessConstraint
from evenhand.rec.training.checkpoints import Checkpoint

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def vectors(model, log):
    return model.embed(log)["vector"].to_numpy()


@pytest.mark.parametrize("recipe", ["plain", "published", "robust"])
def test_a_model_trained_on_cuda_serves_the_same_on_a_cpu(log, quick, tmp_path, recipe):
    model = rec.train(log, **quick, recipe=recipe, device="cuda", out=tmp_path)
    assert all(each.is_cuda for each in model.network.state_dict().values())
    np.testing.assert_allclose(vectors(model, log), vectors(rec.load(tmp_path), log), atol=1e-3)


def test_a_model_trained_on_a_cpu_is_evaluated_the_same_on_cuda(log, model, saved):
    moved = rec.load(saved / "model", "cuda")
    found, expected = (
        rec.evaluate(each, log).value("auc", "impressions") for each in (moved, model)
    )
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("first", "then"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_training_carries_on_from_either_device(log, quick, tmp_path, first, then):
    plain = rec.train(log, **quick, recipe="plain", device=first)
    before = vectors(plain, log)
    model = rec.train(log, **quick, start=plain, final=True, device=then, out=tmp_path)
    assert {each.device.type for each in model.network.state_dict().values()} == {then}
    np.testing.assert_allclose(vectors(plain, log), before, atol=1e-5)


@pytest.mark.parametrize("then", ["cuda", "cpu"])
def test_a_run_that_was_killed_on_cuda_resumes(log, quick, tmp_path, monkeypatch, then):
    save = Checkpoint.save

    def save_and_die(self, modules, optimiser, epochs):
        save(self, modules, optimiser, epochs)
        if len(epochs) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        rec.train(log, **quick, device="cuda", out=tmp_path)
    assert "after 3 epochs" in rec.train(log, **quick, device=then, out=tmp_path).report.notes[0]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_callers_random_state_is_left_alone(log, quick, device):
    before = torch.get_rng_state(), torch.cuda.get_rng_state()
    rec.train(log, **quick, device=device)
    assert torch.equal(before[0], torch.get_rng_state())
    assert torch.equal(before[1], torch.cuda.get_rng_state())


def test_a_model_on_cuda_is_exported_and_stays_there(log, saved, tmp_path):
    model = rec.load(saved / "model", "cuda")
    model.export(log, tmp_path)
    assert (tmp_path / "user_encoder.onnx").exists()
    assert all(each.is_cuda for each in model.network.parameters())


def test_the_loss_term_is_the_same_on_cuda_and_in_mixed_precision():
    group = torch.arange(2048) % 2
    logits = group - 0.5
    on_cpu, on_cuda = FairnessConstraint(), FairnessConstraint()
    for _ in range(3):
        expected = on_cpu(logits, group)
        with torch.autocast("cuda"):
            found = on_cuda(logits.cuda().half(), group.cuda())
    assert expected > 0
    assert found.item() == pytest.approx(expected.item(), rel=1e-4)
    assert on_cuda.gap == on_cpu.gap == 1


def test_a_bad_code_is_refused_and_leaves_the_gpu_usable():
    with pytest.raises(InputError, match="code"):
        FairnessConstraint()(torch.zeros(2).cuda(), torch.tensor([0, 2]).cuda()).item()
    assert torch.ones(2).cuda().sum() == 2
