"""`FairnessConstraint`, in a plain training loop on simulated people."""

import pytest
import torch
from estimators.simulated import gap, people

import evenhand as eh
from evenhand.nn import FairnessConstraint


def train(constraint, sample, codes, steps=700, batch=256):
    torch.manual_seed(0)
    X, y = torch.tensor(sample.X).float(), torch.tensor(sample.y).float()
    model = torch.nn.Linear(4, 1)
    optimiser = torch.optim.Adam(model.parameters(), 0.03)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, steps)
    for rows in torch.randint(len(y), (steps, batch)):
        logits = model(X[rows])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits[:, 0], y[rows])
        optimiser.zero_grad()
        (loss + constraint(logits, codes[rows], y[rows])).backward()
        optimiser.step()
        schedule.step()
    return (model(X)[:, 0] > 0).numpy()


@pytest.mark.parametrize(
    ("criterion", "groups", "tolerance"),
    [
        ("independence", 2, 0.02),
        ("independence", 2, 0.15),
        ("independence", 4, 0.08),
        ("separation", 2, 0.05),
        ("equal_opportunity", 3, 0.06),
    ],
)
def test_it_reaches_the_gap_asked_for(criterion, groups, tolerance):
    sample = people(20_000, groups=groups)
    constraint = FairnessConstraint(criterion, tolerance, groups=groups)
    decided = train(constraint, sample, constraint.codes(sample.groups)[0])
    assert gap(criterion, decided, sample.y, sample.groups) == pytest.approx(tolerance, abs=0.025)
    assert (decided == sample.y).mean() > 0.73


def test_tiny_batches_in_which_most_groups_are_unknown():
    sample, constraint = people(20_000), FairnessConstraint(tolerance=0.05)
    codes = constraint.codes(sample.groups)[0].where(torch.arange(20_000) % 3 == 0, -1)
    decided = train(constraint, sample, codes, steps=5000, batch=8)
    assert gap("independence", decided, sample.y, sample.groups) < 0.12


def test_a_gap_within_the_tolerance_costs_nothing():
    constraint, group = FairnessConstraint(tolerance=0.1), torch.arange(4096) % 2
    assert constraint((torch.arange(4096) // 2 % 2) - 0.5, group) == 0


def test_its_state_carries_on_and_evaluation_leaves_it():
    first, second, group = FairnessConstraint(), FairnessConstraint(), torch.arange(700) % 2
    for _ in range(3):
        first(group - 0.5, group)
    second.load_state_dict(first.state_dict())
    second.eval()(0.5 - group, group)
    assert second.train()(group - 0.5, group) == first(group - 0.5, group) > 0


def test_it_follows_the_device_of_the_logits():
    constraint = FairnessConstraint()
    term = constraint(torch.zeros(2048, device="meta"), torch.arange(2048) % 2)
    assert term.device.type == constraint.multipliers.device.type == "meta"


@pytest.mark.parametrize(
    ("criterion", "groups", "message"),
    [
        ("independence", torch.tensor([0, 2]), "code"),
        ("independence", ["a", "b"], "codes"),
        ("separation", torch.tensor([0, 1]), "labels"),
    ],
)
def test_bad_batches(criterion, groups, message):
    with pytest.raises(eh.InputError, match=message):
        FairnessConstraint(criterion)(torch.zeros(2), groups)
