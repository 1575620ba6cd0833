import math

import torch

from legacy.case import T, case


def cdist_gradient(grad, x1, x2, _, p):
    rows = x1[..., 0, :].clone().requires_grad_()
    distances = torch.cdist(rows, x2[..., 0, :, :], math.inf if p == -1 else p)
    return torch.autograd.grad(distances, rows, grad[..., 0])


generator = torch.Generator().manual_seed(0)
grad, x1, x2 = torch.broadcast_tensors(
    *(
        torch.randint(-60, 60, shape, generator=generator).double() / 32  # gaps are exact
        for shape in ((2, 3, 4, 1), (2, 3, 1, 5), (2, 1, 4, 5))
    )
)
for p in (0.0, 0.5, 1.0, 2.0, -1.0):
    distances = (x1 - x2).norm(math.inf if p == -1 else p, -1, keepdim=True).expand_as(grad)
    case("CdistGrad", cdist_gradient, grad, x1, x2, distances, p=p)
case("CdistGrad", lambda *_: torch.zeros(3, 5).double(), *[T(3, 0, 5)] * 4, p=2.0)
shared = x1[:1].expand_as(x1)
case(
    "CdistGrad",
    lambda *inputs, p: cdist_gradient(*inputs, p)[0].sum(0),
    *(grad, shared, x2, (shared - x2).norm(1.5, -1, keepdim=True).expand_as(grad)),
    p=1.5,
)
