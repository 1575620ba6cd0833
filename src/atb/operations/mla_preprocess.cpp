/* MlaPreprocess: everything between the hidden state and MultiLatentAttention. */
#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "ops/matmul/multiply.h"
#include "ops/serving/latent.h"
#include "ops/serving/mla_preprocess.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

constexpr int64_t USUAL_HIDDEN = 7168;
constexpr int64_t QUERY_RANK = 1536;
constexpr int64_t JOINT_WIDTH = QUERY_RANK + LATENT_WIDTH + ROPE_WIDTH;
constexpr int64_t HEAD_SIZE = 128;

class MlaPreprocess final : public RulesOf<MlaPreprocessParam>
{
public:
    explicit MlaPreprocess(const Param &param) : RulesOf(param)
    {
        want_between("cacheMode", mode_, 0, 3);
        want_between("quantMode", static_cast<int>(param.quantMode), 0, 1);
    }

    std::string variant() const override
    {
        const char *const names[] = {"joint", "split", "int8_nz", "nz"};
        return std::string(names[mode_]) + (is_per_token_ ? "+pertoken" : "");
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["input"];
        const int64_t heads = in["wuk"][0];
        require(x[0] <= 1024, DIM, "{} may have at most 1024 tokens", x);
        const int64_t block = in["kvCache"][is_nz_ ? 2 : 1];
        require(is_nz_ ? block == 128 : block <= 128 || block == 256, DIM,
                "the blocks of {} hold {} tokens, but must hold {}", in["kvCache"], block,
                is_nz_ ? "128" : "at most 128, or 256");
        require(!is_per_token_ || (x[1] == USUAL_HIDDEN && in["wdqkv"].dtype == ACL_INT8), PARAM,
                "PER_TOKEN_QUANT_SYMM needs int8 weights, and a hidden size of 7168");
        want_rank(x, {2}, DIM_NUM);
        require(x[1] >= 2048 && x[1] <= 8192, DIM, "the hidden size in {} must be 2048 to 8192", x);
        const auto want = [&](std::initializer_list<const char *> names, const Shape &shape) {
            for (const char *name : names) {
                if (in[name].rank() > 0)
                    want_rank_and_shape(in[name], shape, DIM_NUM);
            }
        };
        want({"gamma0", "beta0"}, {x[1]});
        want({"quantScale0", "quantOffset0", "quantScale1", "quantOffset1"}, {1});
        want({"deScale0"}, {JOINT_WIDTH});
        want({"gamma1", "beta1"}, {QUERY_RANK});
        want({"deScale1"}, {heads * (HEAD_SIZE + ROPE_WIDTH)});
        want({"gamma2"}, {LATENT_WIDTH});
        want({"cos", "sin"}, {x[0], ROPE_WIDTH});
        want({"slotMapping"}, {x[0]});
        out[0].shape = {x[0], heads, LATENT_WIDTH + (mode_ == 0 ? ROPE_WIDTH : 0)};
        out[0].dtype = in["kvCache"].dtype;
        for (int i = 1; i < out.size(); i += 2) {
            const Argument &cache = in[i == 1 ? "kvCache" : "kvCacheRope"];
            out[i] = {out[i].name, cache.dtype, cache.format, cache.shape};
        }
        if (mode_ != 0)
            out[2].shape = {x[0], heads, ROPE_WIDTH};
    }

    OutputCheck output_check() const override
    {
        return is_nz_ ? OutputCheck::none : OutputCheck::rank_then_shape;
    }

    Access access(std::string_view input) const override
    {
        return is_one_of(input, {"kvCache", "kvCacheRope"}) ? Access::unused : Access::sparse;
    }

    Access output_access() const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        const int64_t heads = work.in["wuk"][0];
        mla_preprocess_arguments call = {};
        call.input = work.in["input"];
        call.gamma0 = work.in["gamma0"];
        call.beta0 = work.in["beta0"];
        call.quant_scale0 = work.in["quantScale0"];
        call.quant_offset0 = work.in["quantOffset0"];
        call.wdqkv = weight(work, "wdqkv", {JOINT_WIDTH, work.in["input"][1]});
        call.de_scale0 = work.in["deScale0"];
        call.bias0 = work.in["bias0"];
        call.gamma1 = work.in["gamma1"];
        call.beta1 = work.in["beta1"];
        call.quant_scale1 = work.in["quantScale1"];
        call.quant_offset1 = work.in["quantOffset1"];
        call.wuq = weight(work, "wuq", {heads * (HEAD_SIZE + ROPE_WIDTH), QUERY_RANK});
        call.de_scale1 = work.in["deScale1"];
        call.bias1 = work.in["bias1"];
        call.gamma2 = work.in["gamma2"];
        call.cos = work.in["cos"];
        call.sin = work.in["sin"];
        call.wuk = weight(work, "wuk", {heads, HEAD_SIZE, LATENT_WIDTH});
        call.slot_mapping = work.in["slotMapping"];
        call.ctkv_scale = work.in["ctkvScale"];
        call.q_nope_scale = work.in["qNopeScale"];
        call.cache_mode = mode_;
        call.quant_mode = is_per_token_ ? 1 : 0;
        call.do_rms_norm = true;
        call.q_out = work.out[0];
        call.kv_cache_out = work.out[1];
        if (mode_ != 0) {
            call.q_rope_out = work.out[2];
            call.kr_cache_out = work.out[3];
        }
        op_mla_preprocess(work.p, &call);
    }

private:
    /* The kernel knows each weight's shape, and does not look at its descriptor. */
    static View weight(const Work &work, const char *name, const Shape &shape)
    {
        const Argument &described = work.described[name];
        if (!described.is_nz())
            return work.in[name].as(shape);
        const View packed = work.in[name].as(nz_shape(shape, described.dtype));
        return work.wrap(nz_matrices(work.p, packed, shape.rank(), shape.data(), packed[3]));
    }

    int mode_ = static_cast<int>(param_.cacheMode);
    bool is_nz_ = param_.cacheMode >= Param::CacheMode::INT8_NZCACHE;
    bool is_per_token_ = param_.quantMode == Param::QuantMode::PER_TOKEN_QUANT_SYMM;
};

const Registered<MlaPreprocess> mla_preprocess_kind("MlaPreprocess");

} // namespace

} // namespace aclshim
