/* The runner of every operation in the dtype table: the checks that they share, around Rules. */
#include <algorithm>

#include "atb/kernel_step.h"
#include "atb/rules.h"
#include "atb/runner.h"
#include "atb/variant.h"

namespace aclshim
{

namespace
{

/* Filled while the library loads, and never destroyed, since operations may be made at exit. */
std::vector<Kind> &kinds()
{
    static auto *const all = new std::vector<Kind>;
    return *all;
}

const Kind &find_kind(const char *name)
{
    for (const Kind &kind : kinds()) {
        if (std::string_view(kind.name) == name)
            return kind;
    }
    fail(UNIMPLEMENTED, "the {} operation is not implemented in aclshim", {name});
}

const Variant &find_variant(const char *kind, const std::string &name)
{
    for (const Variant *variant = all_variants; variant->operation; variant++) {
        if (std::string_view(variant->operation) == kind && variant->name == name)
            return *variant;
    }
    fail(UNIMPLEMENTED, "the variant {} of {} is not implemented in aclshim", {name.c_str(), kind});
}

Arguments name_each(const Descs &descs, const Slot *slots)
{
    Arguments named;
    named.items.reserve(descs.size());
    for (const atb::TensorDesc &desc : descs)
        named.items.push_back({(slots++)->name, desc.dtype, desc.format, Shape(desc.shape)});
    return named;
}

void describe_cell(Sentence &sentence, const Cell &cell)
{
    sentence.append("{}", {cell.dtype});
    if (cell.format == ACL_FORMAT_FRACTAL_NZ)
        sentence.append(" NZ");
    else if (cell.format != ACL_FORMAT_ND)
        sentence.append(" in format {}", {cell.format});
}

/* How many tensors agree with a row, before the first that does not. */
int agreement(const Cell *row, const Arguments &tensors)
{
    int i = 0;
    while (i < tensors.size() && (tensors[i].is_empty() || (tensors[i].dtype == row[i].dtype &&
                                                            tensors[i].format == row[i].format)))
        i++;
    return i;
}

/* Blames the first tensor that no row allows after those before it. */
void check_table(const Variant &variant, const Arguments &tensors, Status status)
{
    const auto row = [&](int index) {
        return variant.cells + static_cast<ptrdiff_t>(index) * (variant.inputs + variant.outputs);
    };
    int culprit = 0;
    for (int index = 0; index < variant.rows; index++)
        culprit = std::max(culprit, agreement(row(index), tensors));
    if (culprit == tensors.size())
        return;

    Sentence sentence("{} is ", {tensors[culprit].name});
    describe_cell(sentence, {tensors[culprit].dtype, tensors[culprit].format});
    sentence.append(culprit == 0 ? ", but must be " : ", but with the tensors before it must be ");
    std::vector<Cell> allowed;
    for (int index = 0; index < variant.rows; index++) {
        const Cell &cell = row(index)[culprit];
        const auto is_same = [&](const Cell &other) {
            return other.dtype == cell.dtype && other.format == cell.format;
        };
        if (agreement(row(index), tensors) < culprit ||
            std::any_of(allowed.begin(), allowed.end(), is_same))
            continue;
        sentence.append(allowed.empty() ? "" : " or ");
        describe_cell(sentence, cell);
        allowed.push_back(cell);
    }
    throw Refusal{status, sentence};
}

Arguments joined(Arguments first, const Arguments &second)
{
    first.items.insert(first.items.end(), second.items.begin(), second.items.end());
    return first;
}

class TableRunner final : public Runner
{
public:
    TableRunner(const Kind &kind, const void *param)
        : Runner(kind.name, Sentence("{}Operation", {kind.name}).text()), make_(kind.make)
    {
        TableRunner::update(param);
    }

    size_t input_count() const override
    {
        return variant_->inputs;
    }

    size_t output_count() const override
    {
        return variant_->outputs;
    }

    bool may_be_empty(size_t input) const override
    {
        return input < input_count() && variant_->slots[input].may_be_empty;
    }

    bool is_optional_output(size_t output) const override
    {
        return output_slots()[output].may_be_empty;
    }

    const char *tensor_name(size_t position) const override
    {
        return position < input_count() + output_count() ? variant_->slots[position].name
                                                         : Runner::tensor_name(position);
    }

    std::shared_ptr<const void> param() const override
    {
        return {rules_, rules_->param()};
    }

    void update(const void *param) override
    {
        RulesPtr rules = make_(param);
        variant_ = &find_variant(kind, rules->variant());
        rules_ = std::move(rules);
    }

    std::unique_ptr<Step> prepare(const Request &request) override
    {
        const Arguments in = name_each(descs_of(request.in), variant_->slots);
        Arguments out = first_guess(in);
        if (request.is_node()) {
            rules_->infer(in, out);
            check_table(*variant_, joined(in, out), RT_FAIL);
        } else {
            const Arguments given = name_each(descs_of(request.out), output_slots());
            check_table(*variant_, joined(in, given), INI_MATCH);
            rules_->setup(in, given, out);
        }
        for (int i = 0; i < out.size(); i++) {
            if (!out[i].is_empty() || !is_optional_output(i))
                check_extent(in.size() + i, out[i].desc());
        }
        return make_kernel_step(shared_from_this(), rules_, request, in, out);
    }

private:
    Descs infer_outputs(const Descs &descs) const override
    {
        const Arguments in = name_each(descs, variant_->slots);
        check_table(*variant_, in, INI_MATCH);
        Arguments out = first_guess(in);
        rules_->infer(in, out);
        Descs inferred;
        for (const Argument &output : out.items)
            inferred.push_back(output.desc());
        return inferred;
    }

    const Slot *output_slots() const
    {
        return variant_->slots + variant_->inputs;
    }

    Arguments first_guess(const Arguments &in) const
    {
        const atb::TensorDesc first = in.size() > 0 ? in[0].desc() : atb::TensorDesc{};
        return name_each(Descs(variant_->outputs, first), output_slots());
    }

    RulesPtr (*make_)(const void *);
    RulesPtr rules_;
    const Variant *variant_ = nullptr;
};

} // namespace

void add_kind(const Kind &kind) noexcept
{
    kinds().push_back(kind);
}

RunnerPtr make_table_runner(const char *kind, const void *param)
{
    return std::make_shared<TableRunner>(find_kind(kind), param);
}

} // namespace aclshim
