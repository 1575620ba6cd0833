#include "atb/rules.h"

#include <algorithm>

#include "kernels/blocked.h"

namespace aclshim
{

std::string Rules::variant() const
{
    return "";
}

void Rules::setup(const Arguments &in, const Arguments &given, Arguments &out) const
{
    infer(in, out);
    const OutputCheck check = output_check();
    for (int i = 0; i < out.size(); i++) {
        if (check == OutputCheck::rank)
            want_rank(given[i], {out[i].rank()}, DIM);
        else if (check != OutputCheck::none)
            want_rank_and_shape(given[i], out[i].shape,
                                check == OutputCheck::shape ? DIM : DIM_NUM);
    }
}

OutputCheck Rules::output_check() const
{
    return OutputCheck::none;
}

void Rules::check_lengths(const Arguments & /*in*/, const Named<Lengths> & /*lengths*/) const
{
}

void Rules::check_outputs(const Arguments & /*out*/, const Named<Lengths> & /*lengths*/) const
{
}

CommunicatorPtr Rules::join(const api_call & /*call*/) const
{
    return nullptr;
}

Access Rules::access(std::string_view /*input*/) const
{
    return Access::dense;
}

Access Rules::output_access() const
{
    return Access::dense;
}

Shape Rules::stored_shape(const Argument &input) const
{
    return input.shape;
}

int64_t Rules::member_count(const Arguments & /*in*/, const Argument &list) const
{
    return list[0];
}

int64_t Rules::strided_extent(const Argument & /*input*/, const Named<Lengths> & /*lengths*/) const
{
    return 0;
}

void want_between(const char *field, int64_t value, int64_t first, int64_t last)
{
    require(value >= first && value <= last, PARAM, "{} is {}, but must be {} to {}", field, value,
            first, last);
}

int want_axis(const char *field, int64_t axis, const Argument &x)
{
    require(axis >= -x.rank() && axis < x.rank(), PARAM, "{} is {}, but {} has no such axis", field,
            axis, x);
    return static_cast<int>(axis < 0 ? axis + x.rank() : axis);
}

void want_head_counts(int64_t heads, int64_t key_heads)
{
    require(heads > 0, PARAM, "headNum is {}, but must be positive", heads);
    require(key_heads == 0 || (key_heads > 0 && heads % key_heads == 0), PARAM,
            "kvHeadNum is {}, but must be 0 or divide headNum, {}", key_heads, heads);
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names)
{
    return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_half(aclDataType type)
{
    return type == ACL_FLOAT16 || type == ACL_BF16;
}

int64_t panel_width(aclDataType type)
{
    return usual_width(type == ACL_INT8 ? 8 : 16);
}

Shape nz_shape(const Shape &matrices, aclDataType type)
{
    const int64_t width = panel_width(type);
    return {matrices.before(-2).elements(), pieces_of(matrices[-1], width),
            nz_padded_rows(matrices[-2]), width};
}

Shape token_rows(const Shape &tokens)
{
    const int first = tokens.rank() == 4 ? 2 : 1;
    return {tokens.before(first).elements(), tokens.from(first).elements()};
}

} // namespace aclshim
