from math import exp, log, sqrt

import numpy as np
import pytest
import scipy.stats
import torch
from torch import tensor

from evenhand.rec.data.splits import split_log
from evenhand.rec.nn import losses
from evenhand.rec.nn.dependence import (
    NARROWNESS,
    SPREAD_WEIGHT,
    DependencePenalty,
    cross_moments,
    kernel_dependence,
)
from evenhand.rec.nn.network import Network
from evenhand.rec.settings import RECIPES, Shape
from evenhand.rec.training.batches import Sampler
from evenhand.rec.training.memberships import Memberships
from evenhand.rec.training.objective import TrainingLoss


def test_ranking_loss():
    found = losses.ranking_loss(tensor([0.0, 2.0]), tensor([[0.0, 0, 0, 0], [1, 0, -1, 3]]))
    second = -log(exp(2) / (exp(2) + exp(1) + 1 + exp(-1) + exp(3)))
    assert found.tolist() == pytest.approx([log(5), second])


def test_attribute_loss_with_three_classes_skips_the_unlabelled():
    logits = tensor([[1.0, 1, 2], [9, 1, 1], [1, 3, 4]]).log()
    found = losses.attribute_loss(lambda u: u, logits, tensor([2, -1, 0]))
    assert found.item() == pytest.approx((log(2) + log(8)) / 2)
    assert losses.attribute_loss(lambda u: u, logits, tensor([-1, -1, -1])).item() == 0


def test_adversarial_loss_sends_opposite_gradients():
    served = tensor([[log(3), 0.0], [0, log(3)]], requires_grad=True)
    bias = torch.zeros(2, requires_grad=True)
    found = losses.adversarial_loss(lambda u: u + bias, served, tensor([0, 1]))
    found.backward()
    assert found.item() == pytest.approx(-log(0.75))
    # The gradient of each row is its softmax less its one-hot label, over two rows.
    assert served.grad[0].tolist() == pytest.approx([0.125, -0.125])


def test_only_the_discriminator_learns_once_it_is_worse_than_a_constant_guess():
    served = tensor([[0.0, log(3)], [0, 0]], requires_grad=True)
    bias = torch.zeros(2, requires_grad=True)
    losses.adversarial_loss(lambda u: u + bias, served, tensor([0, 1])).backward()
    assert not served.grad.any()
    assert bias.grad.tolist() == pytest.approx([-0.125, 0.125])


def test_orthogonality_loss():
    related, served = tensor([[1.0, 0], [1, 1], [3, 4]]), tensor([[0.0, 5], [-2, 0], [6, 8]])
    assert losses.orthogonality_loss(related, served).item() == pytest.approx((sqrt(0.5) + 1) / 3)


def test_the_published_recipe_descends_exactly_the_papers_loss(log):
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    network = Network(Shape(0, 0, 0, width=8, decomposed=True)).eval()
    labels = random.integers(-1, 2, log.users.height)
    memberships = Memberships(
        labels[:, None], np.zeros((len(labels), 2), np.float32), labels >= 0, (2,)
    )
    objective = TrainingLoss(RECIPES["published"].learning, 8, memberships)
    batch = next(Sampler(log, split_log(log).trainable, 50, recent=1).epoch(random))
    assert batch.skipped.shape == (len(batch.users), 4)
    items = torch.randn(len(batch.items), 8, requires_grad=True)

    history = items[batch.windows], tensor(batch.rows), tensor(batch.known)
    u_b = network.related(*history)
    u_d = network.served(*history)
    truth = tensor(labels[batch.users])
    scores = (items[np.column_stack([batch.clicked, batch.skipped])] * (u_b + u_d)[:, None]).sum(2)
    l_r = -scores.log_softmax(1)[:, 0].mean()
    l_g, l_a = (
        torch.nn.functional.cross_entropy(head(u[truth >= 0]), truth[truth >= 0])
        for head, u in ((objective.predictors[0], u_b), (objective.discriminators[0], u_d))
    )
    l_d = ((u_b * u_d).sum(1) / u_b.norm(dim=1) / u_d.norm(dim=1)).abs().mean()
    entropy = scipy.stats.entropy(np.bincount(truth[truth >= 0]))
    whole = l_r + 0.5 * l_g + 0.5 * l_d - 0.5 * l_a.clamp(max=entropy)
    (expected,) = torch.autograd.grad(whole, items)
    (found,) = torch.autograd.grad(objective(network, items, batch), items)
    torch.testing.assert_close(found, expected)


def test_cross_moments_are_a_kernel_dependence():
    torch.manual_seed(0)
    vectors, contrasts = torch.randn(20, 3), torch.randn(20, 4)
    dots = vectors @ vectors.T
    by_pairs = ((contrasts @ contrasts.T) * (dots + SPREAD_WEIGHT * dots**2)).sum()
    torch.testing.assert_close(cross_moments(vectors, contrasts).square().sum(), by_pairs)


def test_the_penalty_sees_a_difference_in_spread_alone():
    def settled(stretch):
        torch.manual_seed(0)
        penalty, values = DependencePenalty(4, 1), []
        for _ in range(40):
            sign, vectors = torch.randint(2, (500, 1)) * 2.0 - 1, torch.randn(500, 4)
            vectors[:, :1] *= stretch**sign
            values.append(penalty(vectors, sign, torch.ones(500)).item())
        return np.mean(values[10:])

    assert abs(settled(1.0)) < 0.02
    assert settled(2.0) > 0.2


def test_the_kernel_penalty_has_the_gradient_of_the_sum_over_pairs_of_users():
    torch.manual_seed(0)
    vectors, contrasts = (torch.randn(20, 3) / 2).requires_grad_(), torch.randn(20, 2)
    users, centred = torch.arange(20) // 2, contrasts - contrasts.mean(0)
    kernel = (-NARROWNESS * (vectors[:, None] - vectors).square().sum(2)).exp()
    by_pairs = (kernel * (centred @ centred.T) * (users[:, None] != users)).mean()
    found = torch.autograd.grad(kernel_dependence(vectors, contrasts, users), vectors)
    torch.testing.assert_close(found, torch.autograd.grad(by_pairs, vectors))
