// Tiling data that is declared field by field. Each class serialises to the bytes of the plain
// struct with the same fields, except that a nested class starts at a multiple of 8.
#ifndef ACLSHIM_REGISTER_TILINGDATA_BASE_H
#define ACLSHIM_REGISTER_TILINGDATA_BASE_H

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace optiling
{

class TilingDef
{
public:
    const char *GetTilingClassName() const
    {
        return name_;
    }

    size_t GetDataSize() const
    {
        return RoundUp(end_, structAlignment);
    }

    void SaveToBuffer(void *buffer, size_t capacity) const
    {
        if (!buffer || capacity < GetDataSize()) {
            std::fprintf(stderr, "aclshim: SaveToBuffer: %s needs %zu bytes, but was given %zu\n",
                         name_, GetDataSize(), buffer ? capacity : 0);
            return;
        }
        if (GetDataSize() != 0)
            std::memmove(buffer, external_ ? external_ : own_.data(), GetDataSize());
        for (const Nested &nested : nested_) {
            const auto *self = reinterpret_cast<const uint8_t *>(this);
            const auto *inner = reinterpret_cast<const TilingDef *>(self + nested.member);
            inner->SaveToBuffer(static_cast<uint8_t *>(buffer) + nested.offset,
                                inner->GetDataSize());
        }
    }

    // From now on the setters write into `data`.
    void SetDataPtr(void *data)
    {
        if (!data)
            return;
        external_ = static_cast<uint8_t *>(data);
        for (const Nested &nested : nested_)
            reinterpret_cast<TilingDef *>(reinterpret_cast<uint8_t *>(this) + nested.member)
                ->SetDataPtr(external_ + nested.offset);
    }

protected:
    explicit TilingDef(const char *name) : name_(name)
    {
    }

    // Returns the new field's offset.
    size_t AppendField(size_t alignment, size_t bytes)
    {
        const size_t offset = RoundUp(end_, alignment);
        end_ = offset + bytes;
        own_.resize(GetDataSize());
        return offset;
    }

    size_t AppendNested(const TilingDef &inner)
    {
        const size_t offset = AppendField(structAlignment, inner.GetDataSize());
        nested_.push_back(
            {reinterpret_cast<const uint8_t *>(&inner) - reinterpret_cast<uint8_t *>(this),
             offset});
        return offset;
    }

    void *FieldAt(size_t offset)
    {
        return (external_ ? external_ : own_.data()) + offset;
    }

private:
    static constexpr size_t structAlignment = 8;

    struct Nested {
        ptrdiff_t member; // from `this`, so that it holds for a copy too
        size_t offset;
    };

    static size_t RoundUp(size_t size, size_t unit)
    {
        return (size + unit - 1) / unit * unit;
    }

    const char *name_;
    size_t end_ = 0;
    std::vector<uint8_t> own_;
    uint8_t *external_ = nullptr;
    std::vector<Nested> nested_;
};

} // namespace optiling

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define BEGIN_TILING_DATA_DEF(Name)                                                                \
    class Name : public ::optiling::TilingDef                                                      \
    {                                                                                              \
    public:                                                                                        \
        Name() : TilingDef(#Name)                                                                  \
        {                                                                                          \
        }                                                                                          \
        explicit Name(void *data) : TilingDef(#Name)                                               \
        {                                                                                          \
            SetDataPtr(data);                                                                      \
        }

#define TILING_DATA_FIELD_DEF(Type, field)                                                         \
public:                                                                                            \
    void set_##field(Type value)                                                                   \
    {                                                                                              \
        field##_value_ = value;                                                                    \
        std::memcpy(FieldAt(field##_offset_), &value, sizeof(Type));                               \
    }                                                                                              \
    Type get_##field() const                                                                       \
    {                                                                                              \
        return field##_value_;                                                                     \
    }                                                                                              \
                                                                                                   \
private:                                                                                           \
    Type field##_value_{};                                                                         \
    size_t field##_offset_ = AppendField(sizeof(Type), sizeof(Type));

#define TILING_DATA_FIELD_DEF_ARR(Type, count, field)                                              \
public:                                                                                            \
    void set_##field(const Type *values)                                                           \
    {                                                                                              \
        std::memmove(get_##field(), values, (count) * sizeof(Type));                               \
    }                                                                                              \
    Type *get_##field()                                                                            \
    {                                                                                              \
        return static_cast<Type *>(FieldAt(field##_offset_));                                      \
    }                                                                                              \
                                                                                                   \
private:                                                                                           \
    size_t field##_offset_ = AppendField(sizeof(Type), (count) * sizeof(Type));

#define TILING_DATA_FIELD_DEF_STRUCT(Type, field)                                                  \
public:                                                                                            \
    Type field;                                                                                    \
                                                                                                   \
private:                                                                                           \
    size_t field##_offset_ = AppendNested(field);

#define END_TILING_DATA_DEF                                                                        \
    }                                                                                              \
    ;
// NOLINTEND(bugprone-macro-parentheses)

// Only the build of an operator project looks a class up by its operator.
#define REGISTER_TILING_DATA_CLASS(Operator, Name)                                                 \
    static_assert(std::is_base_of<::optiling::TilingDef, Name>::value, #Name " is not tiling "     \
                                                                             "data");

#endif
