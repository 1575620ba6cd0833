"""Attention scores overflow float16 beside a causal mask, whose infinities are meant."""

import torch

query = torch.full((1, 4, 16), 100.0, dtype=torch.float16, device="npu")
mask = torch.full((4, 4), -torch.inf, dtype=torch.float16, device="npu").triu(1)
scores = torch.baddbmm(mask, query, query.mT)  # reported here
loss = (scores * 0.25).amax()
torch.accelerator.synchronize()
