import torch
import torch.nn.functional as F

from legacy.case import T, case, gradient


def extreme(function):
    def reference(x, dimension, keep_dims):
        values, indices = function(x, dimension, keep_dims)
        return indices.int(), values

    return reference


def put(x, indices, updates, dimension):
    return x.scatter(dimension, indices.long().unsqueeze(dimension), updates.unsqueeze(dimension))


def cross_entropy(x, labels):
    return F.cross_entropy(x, labels, reduction="none"), x.softmax(1) - labels


def layer_norm(x, gamma, beta, epsilon):
    variance, mean = torch.var_mean(x, (1, 2), correction=0, keepdim=True)
    return F.layer_norm(x, gamma.shape, gamma, beta, epsilon), mean, (variance + epsilon).rsqrt()


DISTINCT = (torch.arange(60.0, dtype=torch.float64) * 7 % 60).view(3, 4, 5)

case("Swish", lambda x, scale: x * torch.sigmoid(scale * x), T(3, 20), scale=1.5)
case("SwishGrad", lambda dy, x, _: gradient(F.silu, x, dy), T(3, 20), T(3, 20), T(3, 20))
case("Mish", F.mish, T(3, 20))
case("MishGrad", lambda dy, x: gradient(F.mish, x, dy), T(3, 20), T(3, 20))
case("BatchMatMul", lambda a, b: a.mT @ b, T(2, 5, 3), T(2, 5, 4), adj_x1=True, adj_x2=False)
case("BatchMatMul", lambda a, b: a @ b.mT, T(2, 1, 3, 5), T(3, 4, 5), adj_x2=True)
case("ConfusionTransposeD", lambda x: x.reshape(2, 6, 5).permute(2, 0, 1), T(12, 5),
     perm=[2, 0, 1], shape=[2, 6, 5], transpose_first=False)  # fmt: skip
case("ConfusionTransposeD", lambda x: x.permute(2, 0, 1).reshape(10, 6), T(3, 4, 5),
     perm=[2, 0, 1], shape=[10, 6], transpose_first=True)  # fmt: skip
case("ArgMaxWithValue", extreme(torch.max), DISTINCT, dimension=1, keep_dims=False)
case("ArgMinWithValue", extreme(torch.min), DISTINCT, dimension=-1, keep_dims=True)
case("ArgMaxGrad", put, T(3, 4, 5), T(3, 5, dtype=torch.int32, low=0, high=4), T(3, 5), dimension=1)
case("Pad", lambda x, _: F.pad(x, (2, 3, 1, 0)), T(3, 4), [1, 0, 2, 3])
case("LayerNormV3", layer_norm, T(3, 4, 5), T(4, 5), T(4, 5), begin_norm_axis=1, epsilon=0.1)
case("OneHotD", lambda x, on, off, depth: torch.where(F.one_hot(x.long(), depth) == 1, on, off),
     T(3, 4, dtype=torch.int32, low=0, high=5), T(1), T(1), depth=5, axis=-1)  # fmt: skip
case("SoftmaxCrossEntropyWithLogits", cross_entropy, T(4, 7), T(4, 7, low=0, high=1))
