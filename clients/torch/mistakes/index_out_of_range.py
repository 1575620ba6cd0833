"""A token is past the end of the embedding table."""

import torch

table = torch.nn.Embedding(10, 4).to("npu")
tokens = torch.tensor([3, 10], device="npu")
vectors = table(tokens)  # reported here
torch.accelerator.synchronize()
