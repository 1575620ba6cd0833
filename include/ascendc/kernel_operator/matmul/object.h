// MatmulImpl, which a cube core calls, and MatmulClient, through which a vector core asks for it.
#ifndef ACLSHIM_ASCENDC_MATMUL_OBJECT_H
#define ACLSHIM_ASCENDC_MATMUL_OBJECT_H

#include "../../kernel_operator.h"
#include "types.h"

namespace AscendC
{
namespace Shim
{

// Takes either kind of tensor, so that each method is written once.
template <typename T>
struct AnyTensor : aclshimMatmulTensor {
    AnyTensor(const GlobalTensor<T> &tensor) : aclshimMatmulTensor{&tensor.handle, nullptr, 0}
    {
    }

    AnyTensor(const LocalTensor<T> &tensor) : aclshimMatmulTensor{nullptr, &tensor.handle, 0}
    {
    }
};

template <typename A, typename B, typename C, typename Bias, const auto &config, typename Callbacks,
          template <const auto &, typename...> class Policy, bool is_client>
class MatmulBase
{
public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    using CallBack = Callbacks;
    using SrcAT = typename A::T;
    using SrcBT = typename B::T;
    using DstT = typename C::T;

    void Init(const TCubeTiling *tiling, TPipe * = nullptr, Site site = Site())
    {
        static constexpr aclshimMatmulKind kind =
            matmul_kind<A, B, C, Bias, config, Callbacks,
                        Policy<config, MatmulBase, A, B, C, Bias>>(is_client);
        static constexpr MatmulApiStaticTiling fixed = static_part(config);
        const aclshimMatmulTiling merged = merged_tiling(fixed, tiling);
        state_ = aclshimMatmulInit(this, &kind, &merged, site.of("Init"));
    }

    void SetOrgShape(int m, int n, int k, Site site = Site())
    {
        SetOrgShape(m, n, k, k, 0, site);
    }

    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0, Site site = Site())
    {
        aclshimMatmulSetPitches(state(), {m, n, ka, kb, kc}, site.of("SetOrgShape"));
    }

    void SetSingleShape(int m, int n, int k, Site site = Site())
    {
        aclshimMatmulSetShape(state(), {m, n, k}, site.of("SetSingleShape"));
    }

    void SetTail(int m = -1, int n = -1, int k = -1, Site site = Site())
    {
        aclshimMatmulSetShape(state(), {m, n, k}, site.of("SetTail"));
    }

    void SetTensorA(AnyTensor<SrcAT> a, bool transposed = false, Site site = Site())
    {
        aclshimMatmulSetInput(state(), ACLSHIM_MATMUL_A, a, transposed, site.of("SetTensorA"));
    }

    void SetTensorA(SrcAT value, Site site = Site())
    {
        aclshimMatmulSetInput(state(), ACLSHIM_MATMUL_A, {nullptr, nullptr, bits_of(value)}, false,
                              site.of("SetTensorA"));
    }

    void SetTensorB(AnyTensor<SrcBT> b, bool transposed = false, Site site = Site())
    {
        aclshimMatmulSetInput(state(), ACLSHIM_MATMUL_B, b, transposed, site.of("SetTensorB"));
    }

    void SetTensorB(SrcBT value, Site site = Site())
    {
        aclshimMatmulSetInput(state(), ACLSHIM_MATMUL_B, {nullptr, nullptr, bits_of(value)}, false,
                              site.of("SetTensorB"));
    }

    void SetBias(AnyTensor<typename Bias::T> bias, Site site = Site())
    {
        aclshimMatmulSetInput(state(), ACLSHIM_MATMUL_BIAS, bias, false, site.of("SetBias"));
    }

    void DisableBias()
    {
        aclshimMatmulClearBias(state());
    }

    void ClearBias()
    {
        DisableBias();
    }

    void SetQuantScalar(uint64_t word, Site site = Site())
    {
        aclshimMatmulSetInput(state(), ACLSHIM_MATMUL_SCALES, {nullptr, nullptr, word}, false,
                              site.of("SetQuantScalar"));
    }

    void SetQuantVector(AnyTensor<uint64_t> words, Site site = Site())
    {
        aclshimMatmulSetInput(state(), ACLSHIM_MATMUL_SCALES, words, false,
                              site.of("SetQuantVector"));
    }

    void SetHF32(bool enabled = false, int32_t mode = 0, Site site = Site())
    {
        aclshimMatmulSetHf32(state(), enabled, mode, site.of("SetHF32"));
    }

    void SetUserDefInfo(uint64_t word, Site site = Site())
    {
        aclshimMatmulSetWord(state(), 0, word, site.of("SetUserDefInfo"));
    }

    void SetSelfDefineData(uint64_t word, Site site = Site())
    {
        aclshimMatmulSetWord(state(), 1, word, site.of("SetSelfDefineData"));
    }

    template <typename T>
    void SetWorkspace(const GlobalTensor<T> &workspace, Site site = Site())
    {
        aclshimMatmulSetWorkspace(state(), workspace.handle, site.of("SetWorkspace"));
    }

    template <typename T>
    void SetWorkspace(const T *address, int, Site site = Site())
    {
        aclshimMatmulSetWorkspace(state(), aclshimCoreGlobal(address), site.of("SetWorkspace"));
    }

    // Only chips whose cube works out of UB need this space.
    void SetLocalWorkspace(const LocalTensor<uint8_t> &)
    {
    }

    template <bool sync = true>
    bool Iterate(bool partialSum = false, Site site = Site())
    {
        return aclshimMatmulIterate(state(), sync, partialSum, nullptr, site.of("Iterate"));
    }

    template <bool sync = true, typename T>
    bool Iterate(bool partialSum, const LocalTensor<T> &l0c, Site site = Site())
    {
        return aclshimMatmulIterate(state(), true, partialSum, &l0c.handle, site.of("Iterate"));
    }

    template <bool sync = true>
    void GetTensorC(AnyTensor<DstT> c, uint8_t atomic = 0, bool sequential = false,
                    Site site = Site())
    {
        aclshimMatmulGetTile(state(), {c, atomic, sequential, sync, false}, site.of("GetTensorC"));
    }

    template <bool sync = true>
    void IterateAll(AnyTensor<DstT> c, uint8_t atomic = 0, bool sequential = false,
                    bool waitIterateAll = false, bool fakeMsg = false, Site site = Site())
    {
        aclshimMatmulIterateAll(state(), {c, atomic, sequential, sync, waitIterateAll}, fakeMsg,
                                site.of("IterateAll"));
    }

    // It frees L1, which a product here does not hold.
    void End()
    {
    }

    void SetSubBlockIdx(uint8_t index)
    {
        sub_block_ = index;
    }

    uint8_t GetSubBlockIdx() const
    {
        return sub_block_;
    }

    // Not part of Ascend C. Kernels call setters on cores that skipped Init, which is harmless.
    aclshimMatmul *state()
    {
        state_ = aclshimMatmulFind(this, state_);
        if (!state_)
            Init(nullptr);
        return state_;
    }

private:
    aclshimMatmul *state_ = nullptr;
    uint8_t sub_block_ = 0;
};

} // namespace Shim

#define ACLSHIM_MATMUL_PARAMETERS                                                                  \
    typename A, typename B, typename C, typename Bias = C, const auto &config = CFG_NORM,          \
                                                 typename Callbacks = MatmulCallBackFunc<>,        \
                                                 template <const auto &, typename...>              \
                                                 class Policy = Impl::Detail::MatmulPolicy

template <ACLSHIM_MATMUL_PARAMETERS>
class MatmulImpl : public Shim::MatmulBase<A, B, C, Bias, config, Callbacks, Policy, false>
{
public:
    void SetSparseIndex(const GlobalTensor<uint8_t> &index, Shim::Site site = Shim::Site())
    {
        aclshimMatmulSetInput(this->state(), ACLSHIM_MATMUL_SPARSE_INDEX,
                              Shim::AnyTensor<uint8_t>(index), false, site.of("SetSparseIndex"));
    }

    void SetBatchNum(int32_t batchA, int32_t batchB, Shim::Site site = Shim::Site())
    {
        aclshimMatmulSetBatches(this->state(), batchA, batchB, site.of("SetBatchNum"));
    }

    // How many results leave L0C together, which changes none of them.
    void SetNBatchOutNum(int32_t)
    {
    }

    void IterateBatch(Shim::AnyTensor<typename C::T> c, bool partialSum, uint8_t atomic,
                      bool sequential, uint32_t strideA = 0, uint32_t strideB = 0, uint32_t = 0,
                      Shim::Site site = Shim::Site())
    {
        aclshimMatmulIterateBatch(this->state(), {0, {0, 0}, {strideA, strideB}, partialSum},
                                  {c, atomic, sequential, true, false}, site.of("IterateBatch"));
    }
};

template <ACLSHIM_MATMUL_PARAMETERS>
class MatmulClient : public Shim::MatmulBase<A, B, C, Bias, config, Callbacks, Policy, true>
{
    using Base = Shim::MatmulBase<A, B, C, Bias, config, Callbacks, Policy, true>;
    using T = typename C::T;

public:
    using Base::GetTensorC;

    template <bool sync = true>
    void GetTensorC(const GlobalTensor<T> &c, const LocalTensor<T> &copy, uint8_t atomic = 0,
                    bool sequential = false, Shim::Site site = Shim::Site())
    {
        Base::template GetTensorC<sync>(c, atomic, sequential, site);
        DataCopy(copy, c, copy.GetSize() / (32 / sizeof(T)) * (32 / sizeof(T)), site);
        WaitGetTensorC(site);
    }

    template <bool sync = true>
    GlobalTensor<T> GetTensorC(uint8_t = 0, bool = false, Shim::Site site = Shim::Site())
    {
        return next_result(nullptr, nullptr, site.of("GetTensorC"));
    }

    void AsyncGetTensorC(const LocalTensor<T> &c, Shim::Site site = Shim::Site())
    {
        next_result(nullptr, &c.handle, site.of("AsyncGetTensorC"));
    }

    void WaitGetTensorC(Shim::Site site = Shim::Site())
    {
        const TEventID id = TPipe::FetchEventID(HardEvent::MTE2_V, site);
        SetFlag<HardEvent::MTE2_V>(id, site);
        WaitFlag<HardEvent::MTE2_V>(id, site);
    }

    void WaitIterateAll(Shim::Site site = Shim::Site())
    {
        aclshimMatmulWait(this->state(), site.of("WaitIterateAll"));
    }

    void WaitIterateBatch(Shim::Site site = Shim::Site())
    {
        aclshimMatmulWait(this->state(), site.of("WaitIterateBatch"));
    }

    template <bool sync = true, bool waited = false>
    void IterateBatch(Shim::AnyTensor<T> c, uint32_t batchA, uint32_t batchB, bool sequential,
                      uint32_t strideA = 0, uint32_t strideB = 0, uint32_t = 0,
                      bool partialSum = false, uint8_t atomic = 0, Shim::Site site = Shim::Site())
    {
        aclshimMatmulIterateBatch(this->state(),
                                  {0, {batchA, batchB}, {strideA, strideB}, partialSum},
                                  {c, atomic, sequential, sync, waited}, site.of("IterateBatch"));
    }

    template <bool sync = true, bool waited = false>
    void IterateNBatch(uint32_t loops, uint32_t batchA, uint32_t batchB, bool sequential,
                       uint32_t strideA = 0, uint32_t strideB = 0, uint32_t = 0,
                       bool partialSum = false, uint8_t atomic = 0, Shim::Site site = Shim::Site())
    {
        if (loops > 0)
            aclshimMatmulIterateBatch(
                this->state(), {loops, {batchA, batchB}, {strideA, strideB}, partialSum},
                {{}, atomic, sequential, sync, waited}, site.of("IterateNBatch"));
    }

    template <bool sync = true>
    GlobalTensor<T> GetBatchTensorC(uint32_t batchA, uint32_t batchB, bool = false,
                                    Shim::Site site = Shim::Site())
    {
        const uint32_t counts[] = {batchA, batchB};
        return next_result(counts, nullptr, site.of("GetBatchTensorC"));
    }

    template <bool sync = true>
    void GetBatchTensorC(const LocalTensor<T> &c, uint32_t batchA, uint32_t batchB, bool = false,
                         Shim::Site site = Shim::Site())
    {
        const uint32_t counts[] = {batchA, batchB};
        next_result(counts, &c.handle, site.of("GetBatchTensorC"));
        WaitGetTensorC(site);
    }

    template <bool sync = true>
    GlobalTensor<T> GetBatchC(uint32_t batchA, uint32_t batchB, bool sequential = false,
                              Shim::Site site = Shim::Site())
    {
        return GetBatchTensorC(batchA, batchB, sequential, site);
    }

    template <bool sync = true>
    void GetBatchC(const LocalTensor<T> &c, uint32_t batchA, uint32_t batchB,
                   bool sequential = false, Shim::Site site = Shim::Site())
    {
        GetBatchTensorC(c, batchA, batchB, sequential, site);
    }

private:
    GlobalTensor<T> next_result(const uint32_t *counts, const aclshimLocal *ub,
                                const aclshimSite *site)
    {
        uint64_t elements = 0;
        const aclshimGlobal place =
            counts ? aclshimMatmulNextBatch(this->state(), counts, ub, &elements, site)
                   : aclshimMatmulNextTile(this->state(), ub, &elements, site);
        GlobalTensor<T> result;
        result.SetGlobalBuffer(reinterpret_cast<T *>(place.address), elements);
        return result;
    }
};

} // namespace AscendC

namespace matmul = AscendC;

#endif
