/* SelfAttention: its rules are in self_attention_rules.cpp, its masks in
 * self_attention_masks.cpp, and the rest of its work in self_attention.cpp. */
#ifndef ACLSHIM_ATB_ATTENTION_SELF_ATTENTION_H
#define ACLSHIM_ATB_ATTENTION_SELF_ATTENTION_H

#include <optional>

#include "atb/attention/sequences.h"
#include "atb/rules.h"

namespace aclshim
{

class SelfAttention final : public RulesOf<atb::infer::SelfAttentionParam>
{
public:
    explicit SelfAttention(const Param &param);

    std::string variant() const override;
    void infer(const Arguments &in, Arguments &out) const override;
    OutputCheck output_check() const override;
    void check_lengths(const Arguments &in, const Named<Lengths> &lengths) const override;
    Access access(std::string_view input) const override;

    int64_t member_count(const Arguments &in, const Argument &list) const override;
    void compute(Work &work) const override;

private:
    struct HeadSizes {
        int64_t key;
        int64_t value;
    };

    /* As [heads, T, size]; but caches, and BNSD tensors, keep a batch axis in front. */
    struct Tokens {
        View query;
        View key;
        View value;
        View out;
        View cached_keys = {};
        View cached_values = {};
    };

    /* Where one sequence lies among the tokens. */
    struct Span {
        int64_t sequence;
        int64_t first_query;
        int64_t queries;
        int64_t first_key;
        int64_t keys;
        int64_t first_position; // of the first query, as masks see it
        bool is_active;         // by batchRunStatus
    };

    void check_ranges() const;
    void check_combinations() const;
    void check_window_settings() const;
    void check_prefix_settings() const;

    void check_scales(const Arguments &in) const;
    HeadSizes head_sizes(const Arguments &in) const;
    void check_head_sizes(const HeadSizes &sizes) const;
    void check_mask(const Arguments &in) const;
    void check_packed(const Arguments &in) const;
    void check_prefix(const Arguments &in, const HeadSizes &sizes) const;
    void check_cached(const Arguments &in) const;
    void check_bnsd(const Arguments &in) const;
    void check_mask_covers(const Argument &mask, int64_t batch, int64_t queries,
                           int64_t keys) const;
    void check_sequence(int64_t sequence, int64_t queries, int64_t keys) const;

    int64_t key_count(const Named<Lengths> &lengths, int64_t sequence) const;
    bool is_compressed(const Shape &mask) const;
    bool is_triangle(const Shape &mask) const;
    double mask_factor(const View &mask) const;
    Tokens find_tokens(const Work &work) const;
    attention find_sequence(const Work &work, const Tokens &tokens, const Span &span) const;
    void add_scales(const Work &work, const Span &span, attention &sequence) const;
    std::optional<MaskStrip> spell_out_mask(const Work &work, const Tokens &tokens) const;
    int64_t tile_side(int64_t key_size, int64_t value_size) const;
    void add_masked(const Work &work, const Span &span, const std::optional<MaskStrip> &strip,
                    attention whole, std::vector<attention> &parts) const;
    void attend_with_tiled_alibi(const Work &work, attention tile, int64_t position,
                                 int64_t keys) const;
    void attend_to(const Work &work, const std::vector<attention> &parts) const;
    void add_heads(const Work &work, const attention &tile, std::vector<attention> &parts) const;

    int64_t heads_ = param_.headNum;
    int64_t key_heads_ = param_.kvHeadNum > 0 ? param_.kvHeadNum : param_.headNum;
    bool is_packed_ = param_.calcType == Param::PA_ENCODER;
    bool is_prefix_ = param_.calcType == Param::PREFIX_ENCODER;
    bool is_decoder_ = param_.calcType == Param::DECODER;
    bool is_bypass_ = param_.kvcacheCfg == Param::K_BYPASS_V_BYPASS;
    bool is_dynamic_batch_ = param_.batchRunStatusEnable && !is_packed_ && !is_bypass_;
    bool is_bnsd_ = param_.inputLayout == atb::infer::TYPE_BNSD;
    bool is_mla_ = param_.mlaVHeadSize > 0;
    bool is_quantised_ = param_.quantType != Param::TYPE_QUANT_UNDEFINED;
    bool is_precise_ = param_.kernelType == Param::KERNELTYPE_HIGH_PRECISION;
    bool is_clamped_ = param_.clampType != Param::CLAMP_TYPE_UNDEFINED;
    bool has_logn_ = param_.scaleType == Param::SCALE_TYPE_LOGN;
    bool is_alibi_ = param_.maskType == Param::MASK_TYPE_ALIBI;
    bool has_slopes_ = param_.maskType >= Param::MASK_TYPE_ALIBI_COMPRESS &&
                       param_.maskType <= Param::MASK_TYPE_ALIBI_COMPRESS_LEFT_ALIGN;
    bool has_window_ = param_.maskType == Param::MASK_TYPE_SLIDING_WINDOW_NORM ||
                       param_.maskType == Param::MASK_TYPE_SLIDING_WINDOW_COMPRESS;
    bool has_mask_tensor_ = param_.maskType != Param::MASK_TYPE_UNDEFINED &&
                            param_.maskType != Param::MASK_TYPE_CAUSAL_MASK &&
                            !(has_window_ && is_decoder_);
};

} // namespace aclshim
#endif
