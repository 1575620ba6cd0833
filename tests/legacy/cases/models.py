import torch

from legacy.case import T, case

case("Mul", torch.mul, T(3, 1, 5), T(4, 5))
case("Mul", torch.mul, T(3, 20), 1.5, in_place={0: 0})
case("Mul", torch.mul, T(3, 20), T(20, dtype=torch.float32))
case("SquaredDifference", lambda a, b: (a - b) ** 2, T(3, 20), T(20))
