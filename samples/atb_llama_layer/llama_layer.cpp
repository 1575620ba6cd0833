// A Llama decoder layer as an ATB graph: prefill, then paged decoding, for unequal lengths.
//
//     aclshim c++ llama_layer.cpp -o llama_layer && aclshim run ./llama_layer [FILE]
//
// llama_layer.py is its twin. FILE gets the outputs as float16: the prompts' rows, then each
// step's.
#include <aclshim/atb_helpers.h>
#include <cmath>
#include <cstdlib>
#include <fstream>

namespace
{

using namespace atb::infer;
using Sizes = std::vector<int64_t>;
using Ints = std::vector<int32_t>;

constexpr int HEADS = 4;
constexpr int KV_HEADS = 2;
constexpr int HEAD = 32;
constexpr int HIDDEN = HEADS * HEAD;
constexpr int INNER = 352;

constexpr int BATCH = 3;
constexpr int PROMPTS[BATCH] = {5, 30, 16};
constexpr int STEPS = 3;
constexpr int BLOCK = 16;
constexpr int BLOCKS_EACH = 3;

void check(int status)
{
    if (status == 0)
        return;
    std::fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
    std::exit(1);
}

/* A device, and the memory that has been taken from it. */
class Device
{
public:
    Device()
    {
        check(aclInit(nullptr));
        check(aclrtSetDevice(0));
        check(aclrtCreateStream(&stream_));
        check(atb::CreateContext(&context_));
        check(context_->SetExecuteStream(stream_));
    }

    Device(const Device &) = delete;
    Device &operator=(const Device &) = delete;

    ~Device()
    {
        for (void *buffer : buffers_)
            check(aclrtFree(buffer));
        check(atb::DestroyContext(context_));
        check(aclrtDestroyStream(stream_));
        check(aclrtResetDevice(0));
        check(aclFinalize());
    }

    template <class T>
    atb::Tensor upload(const std::vector<T> &values, aclDataType type, const Sizes &shape,
                       aclFormat format = ACL_FORMAT_ND)
    {
        atb::Tensor tensor;
        check(CreateTensorFromVector(context_, stream_, values, type, format, shape, tensor));
        buffers_.push_back(tensor.deviceData);
        return tensor;
    }

    /* The same numbers as in the Python sample, between -scale and scale. */
    atb::Tensor noise(uint32_t seed, const Sizes &shape, float scale = 1,
                      aclFormat format = ACL_FORMAT_ND)
    {
        size_t count = 1;
        for (const int64_t size : shape)
            count *= size;
        std::vector<float> values(count);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t mixed = (i + seed * 7919) * 2654435761U;
            mixed = (mixed ^ (mixed >> 15)) * 2246822519U;
            values[i] = (static_cast<float>(mixed >> 22) / 512 - 1) * scale;
        }
        return upload(values, ACL_FLOAT16, shape, format);
    }

    /* Runs a graph whose output is shaped like its first input, and reads that output. */
    std::vector<aclFloat16> run(atb::Operation *graph, const atb::SVector<atb::Tensor> &inputs)
    {
        atb::Tensor y = inputs[0];
        y.deviceData = allocate(y.dataSize);
        const atb::VariantPack pack = {inputs, {y}};
        uint64_t size = 0;
        check(graph->Setup(pack, size, context_));
        check(graph->Execute(pack, allocate(size), size, context_));
        check(aclrtSynchronizeStream(stream_));

        std::vector<aclFloat16> values(y.dataSize / sizeof(aclFloat16));
        check(aclrtMemcpy(values.data(), y.dataSize, y.deviceData, y.dataSize,
                          ACL_MEMCPY_DEVICE_TO_HOST));
        return values;
    }

private:
    uint8_t *allocate(uint64_t size)
    {
        check(aclrtMalloc(&buffers_.emplace_back(), size, ACL_MEM_MALLOC_HUGE_FIRST));
        return static_cast<uint8_t *>(buffers_.back());
    }

    aclrtStream stream_ = nullptr;
    atb::Context *context_ = nullptr;
    std::vector<void *> buffers_;
};

template <class Param>
Param attention_param()
{
    Param param;
    param.headNum = HEADS;
    param.kvHeadNum = KV_HEADS;
    param.qkScale = 1 / std::sqrt(static_cast<float>(HEAD));
    return param;
}

/* From "qkv" to "attended", storing the keys and values on the way. */
void add_attention(atb::GraphOpBuilder &graph, bool decoding)
{
    SplitParam split;
    split.splitDim = 1;
    split.splitNum = 3;
    split.splitSizes = {HIDDEN, KV_HEADS * HEAD, KV_HEADS * HEAD};
    RopeParam rope;
    rope.rotaryCoeff = 2;
    const auto by_head = [](const atb::Dims &from, atb::Dims &to) {
        to = {{from.dims[0], from.dims[1] / HEAD, HEAD}, 3};
    };
    const auto merged = [](const atb::Dims &from, atb::Dims &to) {
        to = {{from.dims[0], HIDDEN}, 2};
    };

    check(graph.AddOperation(split, {"qkv"}, {"q", "k", "v"}));
    check(graph.AddOperation(rope, {"q", "k", "cos", "sin", "lengths"}, {"turned_q", "turned_k"}));
    check(graph.Reshape("turned_q", by_head, "queries"));
    check(graph.Reshape("turned_k", by_head, "keys"));
    check(graph.Reshape("v", by_head, "values"));
    check(graph.AddOperation(ReshapeAndCacheParam(),
                             {"keys", "values", "key_cache", "value_cache", "slots"},
                             {"key_cache", "value_cache"}));
    if (decoding) {
        check(graph.AddOperation(attention_param<PagedAttentionParam>(),
                                 {"queries", "key_cache", "value_cache", "tables", "lengths"},
                                 {"heads"}));
    } else {
        auto packed = attention_param<SelfAttentionParam>();
        packed.calcType = SelfAttentionParam::PA_ENCODER;
        packed.maskType = SelfAttentionParam::MASK_TYPE_NORM_COMPRESS;
        packed.isTriuMask = 1;
        check(graph.AddOperation(packed, {"queries", "keys", "values", "triangle", "lengths"},
                                 {"heads"}));
    }
    check(graph.Reshape("heads", merged, "attended"));
}

atb::Operation *build_graph(bool decoding)
{
    RmsNormParam norm;
    norm.layerType = RmsNormParam::RMS_NORM_NORM;
    LinearParam linear;
    linear.hasBias = false;
    ElewiseParam add;
    add.elewiseType = ElewiseParam::ELEWISE_ADD;
    ActivationParam swiglu;
    swiglu.activationType = ACTIVATION_SWIGLU_FORWARD;

    atb::GraphOpBuilder *graph = nullptr;
    check(atb::CreateGraphOpBuilder(&graph));
    check(graph->Init(decoding ? "LlamaDecode" : "LlamaPrefill", nullptr,
                      {"x", "cos", "sin", "slots", "lengths", "tables", "triangle", "key_cache",
                       "value_cache", "norm1", "w_qkv", "w_out", "norm2", "w_gate_up", "w_down"},
                      {"y"}));
    check(graph->AddOperation(norm, {"x", "norm1"}, {"normed"}));
    check(graph->AddOperation(linear, {"normed", "w_qkv"}, {"qkv"}));
    add_attention(*graph, decoding);
    check(graph->AddOperation(linear, {"attended", "w_out"}, {"projected"}));
    check(graph->AddOperation(add, {"x", "projected"}, {"residual"}));
    check(graph->AddOperation(norm, {"residual", "norm2"}, {"normed_again"}));
    check(graph->AddOperation(linear, {"normed_again", "w_gate_up"}, {"gate_up"}));
    check(graph->AddOperation(swiglu, {"gate_up"}, {"gated"}));
    check(graph->AddOperation(linear, {"gated", "w_down"}, {"down"}));
    check(graph->AddOperation(add, {"residual", "down"}, {"y"}));
    atb::Operation *built = graph->Build();
    check(built ? atb::NO_ERROR : atb::ERROR_INVALID_GRAPH);
    check(atb::DestroyGraphOpBuilder(graph));
    return built;
}

/* The sequences' blocks are interleaved in the cache. */
int32_t block_of(int sequence, int index)
{
    return index * BATCH + sequence;
}

/* The inputs that every step shares: the block tables, the mask, the caches and the weights. */
std::vector<atb::Tensor> make_state(Device &device)
{
    Ints tables;
    for (int i = 0; i < BATCH * BLOCKS_EACH; i++)
        tables.push_back(block_of(i / BLOCKS_EACH, i % BLOCKS_EACH));
    std::vector<float> triangle(size_t{128} * 128);
    for (size_t i = 0; i < triangle.size(); i++)
        triangle[i] = i % 128 > i / 128 ? -10000 : 0;
    const Sizes cache = {int64_t{BATCH} * BLOCKS_EACH, BLOCK, KV_HEADS, HEAD};
    const aclFormat nz = ACL_FORMAT_FRACTAL_NZ;
    return {device.upload(tables, ACL_INT32, {BATCH, BLOCKS_EACH}),
            device.upload(triangle, ACL_FLOAT16, {128, 128}),
            device.noise(0, cache, 0),
            device.noise(0, cache, 0),
            device.noise(1, {HIDDEN}),
            device.noise(2, {HIDDEN + 2 * KV_HEADS * HEAD, HIDDEN}, 0.125, nz),
            device.noise(3, {HIDDEN, HIDDEN}, 0.125, nz),
            device.noise(4, {HIDDEN}),
            device.noise(5, {int64_t{2} * INNER, HIDDEN}, 0.125, nz),
            device.noise(6, {HIDDEN, INNER}, 0.125, nz)};
}

/* Step 0 is the prompts. Each later one adds a token to every sequence. */
std::vector<aclFloat16> run_step(Device &device, atb::Operation *graph,
                                 const std::vector<atb::Tensor> &state, int step)
{
    std::vector<float> cos;
    std::vector<float> sin;
    Ints slots;
    Ints lengths;
    for (int i = 0; i < BATCH; i++) {
        lengths.push_back(PROMPTS[i] + step);
        for (int position = step == 0 ? 0 : lengths[i] - 1; position < lengths[i]; position++) {
            slots.push_back(block_of(i, position / BLOCK) * BLOCK + position % BLOCK);
            for (int d = 0; d < HEAD; d++) {
                const double angle = position * std::pow(10000, -2.0 * (d % (HEAD / 2)) / HEAD);
                cos.push_back(static_cast<float>(std::cos(angle)));
                sin.push_back(static_cast<float>(std::sin(angle)));
            }
        }
    }
    const auto tokens = static_cast<int64_t>(slots.size());
    atb::SVector<atb::Tensor> inputs = {
        device.noise(7 + step, {tokens, HIDDEN}), device.upload(cos, ACL_FLOAT16, {tokens, HEAD}),
        device.upload(sin, ACL_FLOAT16, {tokens, HEAD}), device.upload(slots, ACL_INT32, {tokens}),
        device.upload(lengths, ACL_INT32, {BATCH})};
    inputs[4].hostData = lengths.data(); // attention reads lengths on the host, in Setup
    for (const atb::Tensor &tensor : state)
        inputs.push_back(tensor);
    return device.run(graph, inputs);
}

} // namespace

int main(int count, char **arguments)
{
    Device device;
    const std::vector<atb::Tensor> state = make_state(device);
    atb::Operation *prefill = build_graph(false);
    atb::Operation *decode = build_graph(true);
    std::ofstream file;
    if (count > 1)
        file.open(arguments[1], std::ios::binary);

    for (int step = 0; step <= STEPS; step++) {
        const std::vector<aclFloat16> y =
            run_step(device, step == 0 ? prefill : decode, state, step);
        double total = 0;
        for (const aclFloat16 value : y)
            total += std::fabs(aclFloat16ToFloat(value));
        std::printf("%zu tokens, mean magnitude %.2f\n", y.size() / HIDDEN,
                    total / static_cast<double>(y.size()));
        file.write(reinterpret_cast<const char *>(y.data()),
                   static_cast<std::streamsize>(y.size() * sizeof(aclFloat16)));
    }
    check(atb::DestroyOperation(prefill));
    check(atb::DestroyOperation(decode));
}
