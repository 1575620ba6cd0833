/* What the scenarios share: a device, and float16 tensors that are freed at the end. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <aclshim/atb_helpers.h>
#include <atb/operation_infra.h>
#include <cstdlib>
#include <cstring>
#include <map>

using namespace atb;
using Floats = std::vector<float>;

#define EXPECT(holds) expect(holds, #holds, __FILE__, __LINE__)
#define OK(status) EXPECT((status) == 0)
/* The call gives this status, and a sentence with these words. */
#define REFUSED(call, status, words) EXPECT((call) == (status) && said(words))

inline void expect(bool holds, const char *text, const char *file, int line)
{
    if (holds)
        return;
    const char *message = aclGetRecentErrMsg();
    std::fprintf(stderr, "%s:%d: %s\n%s\n", file, line, text, message ? message : "");
    std::exit(3);
}

inline bool said(const char *words)
{
    const char *message = aclGetRecentErrMsg();
    if (message && !std::strstr(message, words))
        std::fprintf(stderr, "it said: %s\n", message);
    return message && std::strstr(message, words);
}

template <class Param>
Operation *create(const Param &param)
{
    Operation *operation = nullptr;
    OK(CreateOperation(param, &operation));
    return operation;
}

inline Operation *elewise(infer::ElewiseParam::ElewiseType type, float factor = 0)
{
    infer::ElewiseParam param;
    param.elewiseType = type;
    param.mulsParam.varAttr = factor;
    return create(param);
}

inline Operation *add()
{
    return elewise(infer::ElewiseParam::ELEWISE_ADD);
}

inline Operation *times(float factor)
{
    return elewise(infer::ElewiseParam::ELEWISE_MULS, factor);
}

struct Device {
    aclrtStream stream = nullptr;
    aclrtStream second = nullptr;
    Context *context = nullptr;
    std::vector<void *> buffers;
    int number;

    explicit Device(int number) : number(number)
    {
        OK(aclrtSetDevice(number));
        OK(aclrtCreateStream(&stream));
        OK(aclrtCreateStream(&second));
        OK(CreateContext(&context));
        OK(context->SetExecuteStream(stream));
    }

    ~Device()
    {
        OK(aclrtSynchronizeDevice());
        for (void *buffer : buffers)
            OK(aclrtFree(buffer));
        OK(DestroyContext(context));
        OK(aclrtDestroyStream(second));
        OK(aclrtDestroyStream(stream));
        OK(aclrtResetDevice(number));
    }

    uint8_t *allocate(uint64_t bytes)
    {
        buffers.emplace_back();
        OK(aclrtMalloc(&buffers.back(), bytes + 1, ACL_MEM_MALLOC_HUGE_FIRST));
        return static_cast<uint8_t *>(buffers.back());
    }

    template <class T>
    Tensor typed(aclDataType type, std::vector<int64_t> shape, std::vector<T> values)
    {
        Tensor made;
        OK(CreateTensorFromVector(context, stream, values, type, ACL_FORMAT_ND, shape, made));
        buffers.push_back(made.deviceData);
        return made;
    }

    Tensor floats(const std::vector<int64_t> &shape, const Floats &values = {})
    {
        return typed(ACL_FLOAT, shape, values);
    }

    template <class T = float>
    std::vector<T> read(const Tensor &tensor) const
    {
        OK(aclrtSynchronizeDevice());
        std::vector<T> values(tensor.dataSize / sizeof(T));
        OK(aclrtMemcpy(values.data(), tensor.dataSize, tensor.deviceData, tensor.dataSize,
                       ACL_MEMCPY_DEVICE_TO_HOST));
        return values;
    }

    Status run(Operation *operation, const VariantPack &pack)
    {
        uint64_t size = 0;
        const Status status = operation->Setup(pack, size, context);
        return status ? status : operation->Execute(pack, allocate(size), size, context);
    }
};

using Scenario = void (*)(Device &);

inline std::map<std::string, Scenario> &scenarios()
{
    static std::map<std::string, Scenario> all;
    return all;
}

#define SCENARIO(name)                                                                             \
    static void name(Device &);                                                                    \
    static const bool name##_is_listed = scenarios().emplace(#name, name).second;                  \
    static void name([[maybe_unused]] Device &device)

#endif
