/* Inside libatb a broken rule is an exception. The entry points turn it into a status, and a
 * sentence for aclGetRecentErrMsg. */
#ifndef ACLSHIM_ATB_REFUSAL_H
#define ACLSHIM_ATB_REFUSAL_H

#include <atb/types.h>
#include <string_view>
#include <type_traits>

#include "report/refusal.h"

namespace aclshim
{

using atb::Status;

constexpr Status PARAM = atb::ERROR_INVALID_PARAM;
constexpr Status GRAPH = atb::ERROR_INVALID_GRAPH;
constexpr Status RT_FAIL = atb::ERROR_RT_FAIL;
constexpr Status IN_NUM = atb::ERROR_INVALID_IN_TENSOR_NUM;
constexpr Status DTYPE = atb::ERROR_INVALID_TENSOR_DTYPE;
constexpr Status DIM = atb::ERROR_INVALID_TENSOR_DIM;
constexpr Status DIM_NUM = atb::ERROR_INVALID_TENSOR_DIM_NUM;
constexpr Status SIZE = atb::ERROR_INVALID_TENSOR_SIZE;
constexpr Status INI_MATCH = atb::ERROR_INVALID_TENSOR_INI_MATCH;
constexpr Status UNIMPLEMENTED = atb::ERROR_OPERATION_NULL_RUNNER;

class Shape;
struct Argument;

/* A value that goes into a sentence. It is only formatted if the rule is broken. */
class Piece
{
public:
    template <class T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int> = 0>
    Piece(T value) : kind_(Kind::integer), integer_(static_cast<int64_t>(value))
    {
    }
    Piece(double value) : kind_(Kind::real), real_(value)
    {
    }
    Piece(aclDataType type) : kind_(Kind::type), integer_(type)
    {
    }
    Piece(const char *text) : kind_(Kind::text), pointer_(text)
    {
    }
    Piece(const Shape &shape) : kind_(Kind::shape), pointer_(&shape)
    {
    }
    Piece(const Argument &argument) : kind_(Kind::argument), pointer_(&argument)
    {
    }

private:
    friend class Sentence;

    enum class Kind {
        integer,
        real,
        type,
        text,
        shape,
        argument
    };

    Kind kind_;
    int64_t integer_ = 0;
    double real_ = 0;
    const void *pointer_ = nullptr;
};

/* Text that crosses between the string ABIs. Each "{}" in a format takes the next piece. */
class Sentence
{
public:
    Sentence() = default;
    Sentence(const char *format, std::initializer_list<Piece> pieces);
    void append(const char *format, std::initializer_list<Piece> pieces = {});
    const char *text() const;

private:
    void append_text(std::string_view text);
    void append_piece(const Piece &piece);

    char text_[640] = {};
    size_t length_ = 0;
};

struct Refusal {
    Status status;
    Sentence sentence;
};

[[noreturn]] void fail(Status status, const char *format, std::initializer_list<Piece> pieces = {});

template <class... Pieces>
void require(bool holds, Status status, const char *format, const Pieces &...pieces)
{
    if (!holds)
        fail(status, format, {pieces...});
}

/* Inside a catch block: what was thrown, whether ours or a user's. */
Refusal current_refusal();

/* Inside a catch block: leaves the sentence and returns the status. */
Status refuse_current(const api_call &call);

/* The body of an entry point. */
template <class Body>
Status guarded(const api_call &call, const Body &body)
{
    try {
        body();
        return atb::NO_ERROR;
    } catch (...) {
        return refuse_current(call);
    }
}

/* A copy that lives as long as the process, as the checker wants of names. */
const char *intern(std::string_view text);

} // namespace aclshim
#endif
