// Each line that must be blamed ends with the instruction, and a part of the message.
#include <cmath>

#include "tikicpulib.h"
using namespace AscendC;

__global__ __aicore__ void lanes(GM_ADDR /*unused*/)
{
    const LocalTensor<half> x(TPosition::VECCALC, 0, 128);
    const LocalTensor<half> y(TPosition::VECCALC, 256, 128);
    const LocalTensor<half> unwritten(TPosition::VECCALC, 512, 128);
    Duplicate(x, half(300), 128);
    Add(y, x, x, 128);
    Div(y, x, x, 16, 1, {1, 1, 1, 8, 8, 8});
    Mul(y, unwritten, x, 128);
    Mul(y, x, x, 128); // Mul: lane 0 of dst (float16) = inf is made from finite inputs
    Add(y, y, x, 128);
    Sub(y, y, y, 128); // Sub: = nan is made from an infinity
    Add(y, y, x, 128);
    Duplicate(y, half(-INFINITY), 128);
    Adds(y, x, half(-INFINITY), 128);
    ReduceSum(x[112], y, unwritten, 128);
    Duplicate(x, half(600), 128);
    ReduceSum(y, x, unwritten, 64);
    ReduceSum(y, x, unwritten, 128); // ReduceSum: the sum (float16) = inf
    Exp(x, x, 128);                  // Exp: largest input is 600
}

int main()
{
    auto *memory = static_cast<uint8_t *>(GmAlloc(32));
    ICPU_RUN_KF(lanes, 1, memory);
    GmFree(memory);
}
