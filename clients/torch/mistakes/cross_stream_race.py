"""A tensor is used on a second stream that has not waited for the first."""

import torch

x = torch.ones(1000, device="npu") * 2
with torch.Stream("npu"):
    y = x + 1  # reported here
torch.accelerator.synchronize()
