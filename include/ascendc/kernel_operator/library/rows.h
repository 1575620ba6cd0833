// How a row-wise function of the library describes its work.
#ifndef ACLSHIM_ASCENDC_LIBRARY_ROWS_H
#define ACLSHIM_ASCENDC_LIBRARY_ROWS_H

#include <initializer_list>

#include "kernel_tiling/kernel_tiling.h"
#include "rows_abi.h"
#include "scratch.h"

namespace AscendC::Shim
{

constexpr uint32_t FRACTAL_SIDE = 16;

template <typename T>
constexpr uint32_t per_block = 256 / element_bits<PrimT<T>>;

constexpr uint32_t padded(uint32_t count, uint32_t multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

constexpr aclshimAxis axis(uint32_t step, uint32_t run = 0, uint32_t run_step = 0,
                           uint32_t group = 0, uint32_t group_step = 0)
{
    return {step, run, run_step, group, group_step};
}

// A tensor or a scalar under its parameter's name. Each method gives one way to see it as rows.
class Rows
{
public:
    Rows() = default;

    Rows(const char *name, const aclshimOperand &operand) : name_(name), operand_(operand)
    {
    }

    template <typename T>
    Rows(const char *name, const LocalTensor<T> &tensor) : Rows(name, operand(tensor))
    {
    }

    // Its elements are moved as they are, whatever their type.
    Rows bits() const
    {
        Rows raw = *this;
        if (operand_.bits == 16 || operand_.bits == 32)
            raw.operand_.type =
                operand_.bits == 16 ? element_type<uint16_t>() : element_type<float>();
        return raw;
    }

    // It takes part only on this condition, and a scalar stands in for it otherwise.
    Rows only_if(bool condition, const aclshimOperand &otherwise = {}) const
    {
        return {name_, condition ? operand_ : otherwise};
    }

    aclshimRowView laid(aclshimAxis rows, aclshimAxis columns, uint32_t count,
                        uint32_t first = 0) const
    {
        return {name_, operand_, rows, columns, count, first, 0, false};
    }

    // Rows that each start on a block.
    aclshimRowView matrix(uint32_t pitch, uint32_t count) const
    {
        return {name_, operand_, axis(pitch), axis(1), count, 0, pitch, false};
    }

    aclshimRowView matrix(uint32_t width) const
    {
        return matrix(width, width);
    }

    // The columns of such a matrix.
    aclshimRowView columns(uint32_t pitch, uint32_t height) const
    {
        return {name_, operand_, axis(1), axis(pitch), height, 0, pitch, false};
    }

    // The same elements for every row.
    aclshimRowView line(uint32_t count) const
    {
        return matrix(0, count);
    }

    // A value for each row, so many times over.
    aclshimRowView each(uint32_t copies = 1) const
    {
        return {name_, operand_, axis(copies), axis(1), copies, 0, 0, true};
    }

    aclshimRowView each_in_a_block() const
    {
        return each(operand_.bits == 0 ? 1 : 256 / operand_.bits);
    }

private:
    const char *name_ = nullptr;
    aclshimOperand operand_ = {};
};

class RowJob
{
public:
    RowJob(const aclshimSite *site, const aclshimLocal &scratch) : job_()
    {
        job_.site = *site;
        job_.scratch = scratch;
    }

    RowJob &over(uint32_t rows, uint32_t width, uint32_t used)
    {
        job_.rows = rows;
        job_.width = width;
        job_.used = used;
        return *this;
    }

    RowJob &over(uint32_t rows, uint32_t width)
    {
        return over(rows, width, width);
    }

    RowJob &works_in(uint32_t scratch_bytes)
    {
        job_.scratchBytes = scratch_bytes;
        return *this;
    }

    RowJob &reuses(int input, bool allowed)
    {
        job_.reusedInputs |= static_cast<uint32_t>(allowed) << input;
        return *this;
    }

    void run(aclshimRowFormula formula, std::initializer_list<aclshimRowView> outputs,
             std::initializer_list<aclshimRowView> inputs,
             std::initializer_list<float> numbers = {}) const
    {
        aclshimRowJob job = job_;
        job.formula = formula;
        fill(job.outputs, outputs);
        fill(job.inputs, inputs);
        fill(job.numbers, numbers);
        aclshimCoreRows(&job);
    }

    void copy(const aclshimRowView &to, const aclshimRowView &from) const
    {
        run(ACLSHIM_ROWS_COPY, {to}, {from});
    }

private:
    template <typename T>
    static void fill(T *slots, std::initializer_list<T> values)
    {
        for (const T &value : values)
            *slots++ = value;
    }

    aclshimRowJob job_;
};

} // namespace AscendC::Shim

// Defines a function in both of the vendor's forms: with a sharedTmpBuffer between the parameters
// `before` and `after`, and without. The three lists are in parentheses. The body is given `job`.
#define ACLSHIM_UNWRAP(...) __VA_ARGS__
#define ACLSHIM_ROWWISE(Name, templated, before, after, ...)                                       \
    template <ACLSHIM_UNWRAP templated>                                                            \
    void Name(ACLSHIM_UNWRAP before, const LocalTensor<uint8_t> &sharedTmpBuffer,                  \
              ACLSHIM_UNWRAP after, Shim::Site site = Shim::Site())                                \
    {                                                                                              \
        Shim::RowJob job(site.of(#Name), sharedTmpBuffer.handle);                                  \
        __VA_ARGS__                                                                                \
    }                                                                                              \
    template <ACLSHIM_UNWRAP templated>                                                            \
    void Name(ACLSHIM_UNWRAP before, ACLSHIM_UNWRAP after, Shim::Site site = Shim::Site())         \
    {                                                                                              \
        Shim::RowJob job(site.of(#Name), {});                                                      \
        __VA_ARGS__                                                                                \
    }

// A parameter, with its name for reports.
#define ACLSHIM_ROWS(parameter) ::AscendC::Shim::Rows(#parameter, parameter)

#endif
