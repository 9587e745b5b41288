"""Makes the checkpoint for the recipe in docs/models.md, with inputs and PyTorch's own scores.

Run it in this folder, in an environment of its own:
    pip install torch==2.13.0 numpy
"""

import numpy as np
import torch
from torch import nn


def sign(x):
    return x + (torch.where(x >= 0, 1.0, -1.0) - x).detach()


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.bn0 = nn.BatchNorm1d(12)
        self.fc1, self.bn1 = nn.Linear(12, 16), nn.BatchNorm1d(16)
        self.fc2 = nn.Linear(16, 4)

    def forward(self, x):
        x = nn.functional.linear(sign(self.bn0(x)), sign(self.fc1.weight), self.fc1.bias)
        return nn.functional.linear(sign(self.bn1(x)), sign(self.fc2.weight), self.fc2.bias)


torch.manual_seed(0)
x = torch.randn(128, 12) * torch.linspace(1, 9, 12) + torch.linspace(-5, 5, 12)
model = Net()
optimiser = torch.optim.Adam(model.parameters(), 0.1)
for _ in range(100):
    optimiser.zero_grad()
    nn.functional.cross_entropy(model(x), x[:, 4:8].argmax(1)).backward()
    optimiser.step()
with torch.no_grad():
    np.savez_compressed("state_dict", x=x, scores=model.eval()(x), **model.state_dict())
