"""The training loop that both sides of the networks' benchmark use."""

import torch
from torch import nn

EPOCHS, BATCH, SEEDS = 10, 256, range(5)


def tensors(rows, test):
    own = rows[rows["test"] == test]
    X = own.drop(columns=["y", "woman", "test"])
    return [torch.tensor(each.to_numpy()) for each in (X, own["y"].astype("float32"), own["woman"])]


def new_network(width):
    return nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1))


def trained(rows, seed, term):
    """`term` takes a batch's logits and groups, and gives what to add to its loss."""
    torch.manual_seed(seed)
    X, y, group = tensors(rows, False)
    network = new_network(X.shape[1])
    optimizer = torch.optim.Adam(network.parameters())
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(y)).split(BATCH):
            logits = network(X[batch])[:, 0]
            loss = nn.functional.binary_cross_entropy_with_logits(logits, y[batch])
            if term is not None:
                loss = loss + term(logits, group[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return network


def figures(rows, network):
    """The gap and the accuracy on the test rows."""
    X, y, group = tensors(rows, True)
    decided = (network(X)[:, 0] > 0).float()
    gap = decided[group == 0].mean() - decided[group == 1].mean()
    return float(gap.abs()), float((decided == y).float().mean())
