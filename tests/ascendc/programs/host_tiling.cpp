// Host code as an operator project writes it: C++11, and none of the kernel's headers.
#include <iostream>
#include <random>

#include "tiling/tiling_api.h"

namespace optiling
{
BEGIN_TILING_DATA_DEF(Mixed)
TILING_DATA_FIELD_DEF(uint8_t, first)
TILING_DATA_FIELD_DEF(uint32_t, second)
TILING_DATA_FIELD_DEF_ARR(uint16_t, 3, third)
TILING_DATA_FIELD_DEF(int64_t, fourth)
TILING_DATA_FIELD_DEF(uint8_t, fifth)
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(Outer)
TILING_DATA_FIELD_DEF(uint8_t, flag)
TILING_DATA_FIELD_DEF_STRUCT(Mixed, inner)
END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(Example, Outer)
} // namespace optiling

using namespace AscendC;
using namespace matmul_tiling;

namespace
{

template <typename... Numbers>
void Say(const char *name, Numbers... numbers)
{
    std::cout << name;
    for (const int64_t number : {static_cast<int64_t>(numbers)...})
        std::cout << ' ' << number;
    std::cout << '\n';
}

template <typename T, size_t count>
void SayAll(const char *name, const T (&numbers)[count])
{
    std::cout << name;
    for (const T number : numbers)
        std::cout << ' ' << +number;
    std::cout << '\n';
}

void Fill(optiling::Outer &data)
{
    const uint16_t three[] = {3, 4, 5};
    data.set_flag(9);
    data.inner.set_first(1);
    data.inner.set_second(2);
    data.inner.set_third(three);
    data.inner.set_fourth(-6);
    data.inner.set_fifth(7);
}

void Declared()
{
    uint8_t saved[40] = {};
    uint8_t inPlace[40] = {};
    uint8_t tooSmall[39] = {};
    optiling::Outer data;
    Fill(data);
    const optiling::Outer copy = data;
    data.inner.set_second(99);
    copy.SaveToBuffer(saved, copy.GetDataSize());
    copy.SaveToBuffer(tooSmall, sizeof tooSmall);
    data.SetDataPtr(inPlace);
    Fill(data);
    SayAll("saved", saved);
    SayAll("in_place", inPlace);
    SayAll("too_small", tooSmall);
}

void Sizes()
{
    const auto &platform = *platform_ascendc::PlatformAscendCManager::GetInstance();
    const ge::Shape square({128, 128});
    const ge::Shape rows({4, 8, 64, 60});
    uint32_t most = 1;
    uint32_t least = 1;
    GetSinMaxMinTmpSize(square, 4, true, most, least);
    Say("sin", most, least);
    GetTanhMaxMinTmpSize(square, 2, false, most, least);
    Say("tanh", most, least);
    GetPowerMaxMinTmpSize(square, ge::Shape({1}), false, 4, false, most, least);
    Say("power", most, least);
    GetLayerNormMaxMinTmpSize(rows, 2, false, most, least);
    Say("layer_norm", most, least);
    GetReduceSumMaxMinTmpSize(square, ge::DT_FLOAT, ReducePattern::RA, true, false, most, least);
    Say("reduce_sum", most, least);
    GetTopKMaxMinTmpSize(platform, 64, 2, false, false, TopKMode::TOPK_NORMAL, true, 4, most,
                         least);
    Say("top_k", most, least);
    GetBroadCastMaxMinTmpSize(platform, ge::Shape({20, 1}), ge::Shape({20, 10}), 4, false, most,
                              least);
    Say("broadcast", most, least);
    GetAscendDequantMaxMinTmpSize(square, 4, most, least);
    Say("dequant", most, least);
    GetTanhMaxMinTmpSize(ge::Shape({1 << 20, 1 << 20}), 2, false, most, least);
    Say("huge", most, least);
    GetLayerNormMaxMinTmpSize(square, 2, false, most, least);
    Say("too_few_axes", most, least);

    optiling::SoftMaxTiling softmax;
    SoftMaxTilingFunc(ge::Shape({4, 25, 128}), 2, 30 * GetSoftMaxMinTmpSize(square, 2, false),
                      softmax);
    Say("softmax", softmax.get_srcM(), softmax.get_srcK(), softmax.get_splitM(),
        softmax.get_rangeM(), softmax.get_tailM());
    LayerNormTiling norm;
    GetLayerNormNDTilingInfo(rows, 4096, 2, false, norm);
    Say("norm_shape", norm.bLength, norm.sLength, norm.hLength, norm.originalHLength);
    Say("blocks", platform.CalcTschBlockDim(7, 20, 40), platform.CalcTschBlockDim(41, 20, 40));
}

// Prints each request, the status, and the tiling.
void Products()
{
    std::mt19937 random(1); // so that runs repeat
    const auto pick = [&](std::vector<int32_t> choices) {
        return choices[random() % choices.size()];
    };
    const std::vector<int32_t> sizes{1, 7, 16, 40, 128, 333, 1024, 4097, INT32_MAX};
    const std::vector<int32_t> tiles{-1, -1, -1, 16, 64, 256, 512};
    for (int i = 0; i < 2000; i++) {
        const int32_t m = pick(sizes), n = pick(sizes), k = pick(sizes);
        const int32_t type = pick({0, 1, 2, 27, 29}), transposed = pick({0, 1, 2, 3});
        const int32_t cores = pick({1, 2, 5, 20, 48}), splitK = pick({0, 0, 1}),
                      bias = pick({0, 1});
        const int32_t baseM = pick(tiles), baseN = pick(tiles), l1 = pick({-1, -1, 40000, 900});
        MultiCoreMatmulTiling api;
        api.SetAType(TPosition::GM, CubeFormat::ND, static_cast<DataType>(type),
                     transposed % 2 != 0);
        api.SetBType(TPosition::GM, CubeFormat::ND, static_cast<DataType>(type),
                     transposed / 2 != 0);
        api.SetOrgShape(m, n, k);
        api.SetDim(cores);
        api.EnableMultiCoreSplitK(splitK != 0);
        api.EnableBias(bias != 0);
        api.SetFixSplit(baseM, baseN);
        api.SetBufferSpace(l1);
        optiling::TCubeTiling tiling;
        Say("request", m, n, k, type, cores, splitK, bias, baseM, baseN, l1, api.GetTiling(tiling));
        int32_t fields[50] = {};
        tiling.SaveToBuffer(fields, sizeof fields);
        SayAll("tiling", fields);
    }
}

void Settings()
{
    MultiCoreMatmulTiling api;
    TCubeTiling t;
    Say("no_shape", api.GetTiling(t));
    Say("bad_values", api.SetFixSplit(24), api.SetBufferSpace(1 << 20), api.SetBatchNum(0));
    api.SetOrgShape(1000, 2000, 300, 400);
    api.SetShape(960, 512, 256);
    api.SetDim(8);
    api.SetAlignSplit(160, 512, -1);
    api.SetTraverse(MatrixTraverse::FIRSTN);
    api.GetTiling(t);
    Say("aligned", t.M, t.N, t.Ka, t.Kb, t.usedCoreNum, t.singleCoreM, t.singleCoreN,
        t.iterateOrder);
    MultiCoreMatmulTiling resident = api;
    resident.SetAType(TPosition::TSCM, CubeFormat::NZ, matmul_tiling::DataType::DT_FLOAT);
    resident.GetTiling(t);
    Say("a_in_l1", t.singleCoreM);
    api.SetSingleRange(100);
    Say("out_of_range", api.GetTiling(t));
    api.SetSingleShape(100, 200);
    api.GetTiling(t);
    Say("fixed", t.usedCoreNum, t.singleCoreM, t.singleCoreN, t.singleCoreK);
    MultiCoreMatmulTiling threeByThree = api;
    threeByThree.SetMatmulConfigParams(1, false, ScheduleType::N_BUFFER_33);
    threeByThree.GetTiling(t);
    Say("three_by_three", t.baseK, t.stepKa);
    threeByThree.SetFixSplit(32);
    Say("four_tiles_down", threeByThree.GetTiling(t));
    api.SetBatchNum(4);
    Say("batches_beyond_l1", api.GetTiling(t));
}

} // namespace

int main(int /*argc*/, char **argv)
{
    const std::map<std::string, void (*)()> scenarios{
        {"declared", Declared}, {"sizes", Sizes}, {"products", Products}, {"settings", Settings}};
    scenarios.at(argv[1])();
}
