#include "atb/refusal.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <mutex>
#include <set>

#include "atb/argument.h"
#include "kernels/dtype.h"

namespace aclshim
{

Sentence::Sentence(const char *format, std::initializer_list<Piece> pieces)
{
    append(format, pieces);
}

void Sentence::append(const char *format, std::initializer_list<Piece> pieces)
{
    std::string_view rest = format;
    for (const Piece &piece : pieces) {
        const size_t hole = rest.find("{}");
        if (hole == std::string_view::npos)
            break;
        append_text(rest.substr(0, hole));
        append_piece(piece);
        rest.remove_prefix(hole + 2);
    }
    append_text(rest);
}

const char *Sentence::text() const
{
    return text_;
}

void Sentence::append_text(std::string_view text)
{
    length_ += text.copy(text_ + length_, sizeof text_ - 1 - length_);
}

void Sentence::append_piece(const Piece &piece)
{
    char number[32] = "";
    switch (piece.kind_) {
    case Piece::Kind::integer:
        (void)snprintf(number, sizeof number, "%" PRId64, piece.integer_);
        return append_text(number);
    case Piece::Kind::real:
        (void)snprintf(number, sizeof number, "%g", piece.real_);
        return append_text(number);
    case Piece::Kind::type:
        return append_text(
            dtype_name(dtype_known(piece.integer_) ? dtype(piece.integer_) : DT_UNDEFINED));
    case Piece::Kind::text:
        return append_text(static_cast<const char *>(piece.pointer_));
    case Piece::Kind::shape: {
        const Shape &shape = *static_cast<const Shape *>(piece.pointer_);
        append_text("[");
        for (int axis = 0; axis < shape.rank(); axis++)
            append(axis == 0 ? "{}" : ", {}", {shape[axis]});
        return append_text("]");
    }
    case Piece::Kind::argument: {
        const Argument &argument = *static_cast<const Argument *>(piece.pointer_);
        return append("{} {}", {argument.name, argument.shape});
    }
    }
}

void fail(Status status, const char *format, std::initializer_list<Piece> pieces)
{
    throw Refusal{status, Sentence(format, pieces)};
}

Refusal current_refusal()
{
    try {
        throw;
    } catch (const Refusal &refusal) {
        return refusal;
    } catch (const std::bad_alloc &) {
        return {atb::ERROR_OUT_OF_HOST_MEMORY, Sentence("the host is out of memory", {})};
    } catch (const std::exception &error) {
        return {atb::ERROR_INTERNAL_ERROR, Sentence("an exception was thrown: {}", {error.what()})};
    } catch (...) {
        return {atb::ERROR_INTERNAL_ERROR, Sentence("an exception was thrown", {})};
    }
}

Status refuse_current(const api_call &call)
{
    const Refusal refusal = current_refusal();
    return refuse(&call, refusal.status, "%s", refusal.sentence.text());
}

const char *intern(std::string_view text)
{
    static std::mutex mutex;
    static auto &texts = *new std::set<std::string, std::less<>>; // reports outlive destructors
    const std::lock_guard lock(mutex);
    auto found = texts.find(text);
    if (found == texts.end())
        found = texts.emplace(text).first;
    return found->c_str();
}

} // namespace aclshim
