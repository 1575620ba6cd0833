#include "atb/runner.h"

#include <atb/utils.h>

#include "atb/argument.h"

namespace aclshim
{

aclrtStream Launch::stream(uint32_t id) const
{
    require(id < streams.size(), PARAM, "the stream id is {}, but the context has {} streams", id,
            streams.size());
    require(streams[id] != nullptr, PARAM,
            "the context's stream {} is null; give it one with SetExecuteStream", id);
    return streams[id];
}

bool is_empty(const atb::TensorDesc &desc)
{
    return desc.shape.dimNum <= atb::MAX_DIM &&
           Argument{"", desc.dtype, desc.format, Shape(desc.shape)}.is_empty();
}

Descs descs_of(const Tensors &tensors)
{
    Descs descs;
    descs.reserve(tensors.size());
    for (const atb::Tensor &tensor : tensors)
        descs.push_back(tensor.desc);
    return descs;
}

void Runner::check_extent(size_t position, const atb::TensorDesc &desc) const
{
    const uint64_t bytes = atb::Utils::GetTensorSize(desc);
    if (bytes > 0 && bytes <= MOST_BYTES)
        return;
    const char *tensor = tensor_name(position);
    require(desc.shape.dimNum >= 1 && desc.shape.dimNum <= atb::MAX_DIM, DIM,
            "{} has rank {}, but must have 1 to 8", tensor, desc.shape.dimNum);
    fail(SIZE, "{} is {} {}, but must hold from 1 byte to 256 GiB of whole-byte elements",
         {tensor, desc.dtype, Shape(desc.shape)});
}

Descs Runner::infer(const Descs &in) const
{
    require(in.size() == input_count(), IN_NUM, "there are {} inputs, but it takes {}", in.size(),
            input_count());
    for (size_t i = 0; i < in.size(); i++) {
        if (!is_empty(in[i]) || !may_be_empty(i))
            check_extent(i, in[i]);
    }
    return infer_outputs(in);
}

bool Runner::may_be_empty(size_t /*input*/) const
{
    return false;
}

bool Runner::is_optional_output(size_t /*output*/) const
{
    return false;
}

const char *Runner::tensor_name(size_t position) const
{
    const size_t inputs = input_count();
    return intern(position < inputs ? Sentence("inTensors[{}]", {position}).text()
                                    : Sentence("outTensors[{}]", {position - inputs}).text());
}

void Runner::begin_setup()
{
}

uint32_t Runner::stream_id() const
{
    return stream_id_;
}

void Runner::set_stream_id(uint32_t id)
{
    stream_id_ = id;
}

bool Runner::stays_on(uint32_t id) const
{
    return stream_id() == id;
}

int Runner::depth() const
{
    return 0;
}

std::shared_ptr<const void> Runner::param() const
{
    fail(PARAM, "{} does not keep its parameters", {name});
}

void Runner::update(const void * /*param*/)
{
    fail(PARAM, "the parameters of {} cannot be changed", {name});
}

void Runner::destroy_nodes(const api_call & /*call*/)
{
}

} // namespace aclshim
