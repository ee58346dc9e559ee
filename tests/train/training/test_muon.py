import numpy as np
import pytest
import torch

from panotrain.training.muon import Muon, orthogonalise

SETTINGS = {"lr": 0.01, "weight_decay": 0.1}


def after_steps(weight, optimiser, gradients):
    for gradient in gradients:
        weight.grad = gradient.reshape(weight.shape).clone()
        optimiser.step()
    return weight.detach()


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(shape):
    random = np.random.default_rng(0)
    left, _, right = np.linalg.svd(random.normal(size=shape), full_matrices=False)
    matrix = left @ np.diag(np.geomspace(0.03, 1, 8)) @ right
    values = left.T @ orthogonalise(torch.tensor(matrix)).numpy() @ right.T
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-9)
    np.testing.assert_allclose(np.diag(values), 1, atol=0.35)


def test_a_zero_gradient_stays_zero():
    assert not orthogonalise(torch.zeros(3, 5)).any()


def test_kernels_move_as_under_torchs_muon():
    gradients = torch.randn(5, 8, 36, generator=torch.Generator().manual_seed(0))
    kernel = torch.zeros(8, 4, 3, 3).to(memory_format=torch.channels_last).requires_grad_()
    matrix = torch.zeros(8, 36, requires_grad=True)
    reference = torch.optim.Muon([matrix], momentum=0.9, adjust_lr_fn="match_rms_adamw", **SETTINGS)
    ours = after_steps(kernel, Muon([kernel], **SETTINGS), gradients).flatten(1)
    theirs = after_steps(matrix, reference, gradients)
    assert (ours - theirs).norm() < 0.05 * theirs.norm()  # torch iterates in bf16.


def test_other_weights_move_as_under_adamw():
    gradients = torch.randn(5, 3, 7, generator=torch.Generator().manual_seed(0))
    ours, theirs = (torch.ones(3, 7, requires_grad=True) for _ in range(2))
    torch.testing.assert_close(
        after_steps(ours, Muon([ours], **SETTINGS), gradients),
        after_steps(theirs, torch.optim.AdamW([theirs], **SETTINGS), gradients),
    )
