/* RazorFusionAttention: one head, over frames of `razorLen` tokens that are followed by text. A
 * frame's token sees the text, and the tiles near its own place in every frame. Text sees all. */
#include <algorithm>

#include "atb/attention/sequences.h"
#include "atb/rules.h"

namespace aclshim
{

using namespace atb::infer;

namespace
{

constexpr int64_t HEAD_SIZE = 128;

class RazorFusionAttention final : public RulesOf<RazorFusionAttentionParam>
{
public:
    explicit RazorFusionAttention(const Param &param) : RulesOf(param)
    {
        require(param.headNum == 1 && param.kvHeadNum == 1, PARAM,
                "headNum and kvHeadNum are {} and {}, but must be 1", param.headNum,
                param.kvHeadNum);
        require(std::min({param.razorLen, param.preTokens, param.nextTokens, param.tileQ,
                          param.tileKv, param.textQLen, param.textKvLen}) >= 0,
                PARAM, "no length or count may be negative");
        require(param.preTokens % TILE == 0 && param.nextTokens % TILE == 0, PARAM,
                "preTokens and nextTokens are {} and {}, but must be multiples of {}",
                param.preTokens, param.nextTokens, TILE);
        require(frame_ > 0 || ((param.tileQ > 0 || param.textQLen > 0) &&
                               (param.tileKv > 0 || param.textKvLen > 0)),
                PARAM, "with a razorLen of 0, the queries and the keys each need tiles or text");
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        const Argument &query = in["query"];
        want_rank(query, {2, 3}, DIM_NUM);
        want_rank(in["key"], {query.rank()}, DIM_NUM);
        want_rank(in["value"], {query.rank()}, DIM_NUM);
        require(queries_ > 0 && query[0] % queries_ == 0, DIM,
                "{} does not hold whole sequences of {} tokens", query, queries_);
        const Shape token = query.rank() == 2 ? Shape{HEAD_SIZE} : Shape{1, HEAD_SIZE};
        want_shape(query, Shape{query[0]} + token, DIM);
        const int64_t batch = query[0] / queries_;
        require(in["key"][0] % batch == 0 && in["key"][0] / batch == keys_, DIM,
                "{} does not hold {} sequences of {} tokens", in["key"], batch, keys_);
        want_shape(in["key"], Shape{in["key"][0]} + token, DIM);
        want_shape(in["value"], in["key"].shape, DIM);
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    void compute(Work &work) const override
    {
        for (int64_t i = 0; i < work.in["query"][0] / queries_; i++) {
            const Scope scope(work);
            const auto own = [&](const View &tokens, int64_t length) {
                return by_head(tokens, 1, HEAD_SIZE).narrow(1, i * length, length);
            };
            attention whole = {};
            whole.query = own(work.in["query"], queries_);
            whole.out = own(work.out[0], queries_);
            whole.key = own(work.in["key"], keys_);
            whole.value = own(work.in["value"], keys_);
            whole.scale = param_.qkScale;
            for (int64_t place = 0; place < frame_ && param_.tileQ > 0; place += TILE)
                attend_from(work, whole, place);
            if (param_.textQLen > 0)
                attend(work, {tile_of(work, whole, queries_ - param_.textQLen, param_.textQLen, 0,
                                      keys_)});
        }
    }

private:
    /* The tile of queries at `place` in each frame. They all see the same keys. */
    void attend_from(const Work &work, attention whole, int64_t place) const
    {
        const Scope scope(work);
        const int64_t end = std::min(place + param_.nextTokens, frame_);
        const int64_t start = std::clamp<int64_t>(place + TILE - param_.preTokens, 0, end);
        const int64_t frames = param_.tileKv;
        const int64_t text = param_.textKvLen;
        const int64_t near = frames * (end - start);
        for (const view **rows : {&whole.key, &whole.value}) {
            const View all = work.wrap(*rows).select(0, 0);
            const View seen = work.temporary(all->dtype, {near + text, HEAD_SIZE});
            if (near > 0)
                op_copy(work.p, all.as({frames, frame_, HEAD_SIZE}).narrow(1, start, end - start),
                        seen.as({frames, end - start, HEAD_SIZE}));
            op_copy(work.p, all.narrow(0, keys_ - text, text), seen.narrow(0, near, text));
            *rows = seen.unsqueeze(0);
        }
        std::vector<attention> tiles;
        tiles.reserve(param_.tileQ);
        for (int64_t frame = 0; frame < param_.tileQ; frame++)
            tiles.push_back(tile_of(work, whole, frame * frame_ + place,
                                    std::min(TILE, frame_ - place), 0, near + text));
        attend(work, tiles);
    }

    int64_t frame_ = param_.razorLen;
    int64_t queries_ = frame_ * param_.tileQ + param_.textQLen;
    int64_t keys_ = frame_ * param_.tileKv + param_.textKvLen;
};

const Registered<RazorFusionAttention> razor_fusion_attention_kind("RazorFusionAttention");

} // namespace

} // namespace aclshim
