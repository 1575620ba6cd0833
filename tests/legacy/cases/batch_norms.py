import torch
import torch.nn.functional as F

from legacy.case import T, case, gradient

EPSILON = 0.01


def sums(x):
    lines = x.transpose(0, 1).flatten(1)
    return lines.sum(1).float(), lines.square().sum(1).float()


def moments(x):
    lines = x.transpose(0, 1).flatten(1)
    return lines.mean(1).float(), lines.var(1, correction=0).float()


def update(x, _sum, _squares, scale, offset, mean, variance, factor):
    y = F.batch_norm(x, mean, variance, scale, offset, True, factor, EPSILON)
    return y, mean, variance, *moments(x)


def training(x, scale, offset=None):
    return F.batch_norm(x, None, None, scale, offset, True, eps=EPSILON)


def weight_gradients(dy, x, *_):
    ones = torch.ones(x.shape[1], dtype=x.dtype)
    dscale = gradient(lambda scale: training(x, scale), ones, dy)
    return dscale.float(), gradient(lambda offset: training(x, ones, offset), ones, dy).float()


def input_gradient(dy, x, _dscale, _doffset, scale, *_):
    return gradient(lambda x: training(x, scale), x, dy)


def infer(x, scale, offset, mean, variance):
    return F.batch_norm(x, mean, variance, scale, offset, eps=EPSILON)


def infer_gradient(dy, scale, variance):
    return gradient(lambda x: infer(x, scale, scale, scale, variance), dy, dy)


def exact(*shape, seed):
    """Values that every dtype holds, so that their statistics can be inputs too."""
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(-20, 40, shape, generator=generator).double() / 8


ANY, POSITIVE = T(18, dtype=torch.float32), T(18, dtype=torch.float32, low=0.5)

for name, shape in (("BN", (2, 18, 3, 2)), ("BN3D", (2, 18, 2, 1, 3))):
    x, dy = exact(*shape, seed=0), exact(*shape, seed=1)
    case(f"{name}TrainingReduce", sums, x)
    case(f"{name}TrainingUpdate", update, x, *sums(x), ANY, ANY, POSITIVE, POSITIVE,
         in_place={1: 5, 2: 6}, factor=0.25, epsilon=EPSILON)  # fmt: skip
    case(f"{name}TrainingUpdateGrad", weight_gradients, dy, x, *moments(x), epsilon=EPSILON)
    case(f"{name}TrainingReduceGrad", input_gradient, dy, x, *weight_gradients(dy, x), ANY,
         *moments(x), epsilon=EPSILON)  # fmt: skip
case("BNInfer", infer, T(2, 18, 3, 2), ANY, ANY, ANY, POSITIVE, epsilon=EPSILON)
case("BNInferGrad", infer_gradient, T(2, 18, 3, 2), ANY, POSITIVE, epsilon=EPSILON)
