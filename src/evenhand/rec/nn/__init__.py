"""The PyTorch network, and the losses that train it."""
