/* atb::SVector: a vector of up to 256 elements that keeps the first 64 inside itself. */
#ifndef ATB_SVECTOR_H
#define ATB_SVECTOR_H

#include <cstddef>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <iosfwd>
#include <new>
#include <stdexcept>
#include <utility>
#include <vector>

namespace atb
{

constexpr size_t MAX_SVECTOR_SIZE = 256;
constexpr size_t DEFAULT_SVECTOR_SIZE = 64;
constexpr bool CHECK_BOUND = true;

struct MaxSizeExceeded : public std::exception {
};

template <class T>
class SVector
{
public:
    SVector() = default;

    SVector(std::initializer_list<T> list)
    {
        Assign(list.begin(), list.size());
    }

    explicit SVector(std::size_t size, const T &value = 0)
    {
        resize(size);
        for (T &element : *this)
            element = value;
    }

    SVector(const SVector<T> &other)
    {
        Assign(other.data(), other.size());
    }

    ~SVector()
    {
        ReleaseHeap();
    }

    SVector<T> &operator=(std::initializer_list<T> list)
    {
        Assign(list.begin(), list.size());
        return *this;
    }

    SVector<T> &operator=(const SVector<T> &other)
    {
        if (this != &other)
            Assign(other.data(), other.size());
        return *this;
    }

    void push_back(const T &val)
    {
        insert(size_, val);
    }

    void insert(const std::size_t pos, const T &value)
    {
        if (pos > size_)
            throw std::out_of_range("SVector::insert: the position is past the end");
        T copy = value; // it may be one of our own elements
        resize(size_ + 1);
        T *elements = data();
        for (std::size_t i = size_ - 1; i > pos; i--)
            elements[i] = std::move(elements[i - 1]);
        elements[pos] = std::move(copy);
    }

    /* Elements that come back into range keep what they last held. */
    void resize(std::size_t size)
    {
        if (size > (heap_ ? capacity_ : MAX_SVECTOR_SIZE))
            throw MaxSizeExceeded();
        if (!heap_ && size > DEFAULT_SVECTOR_SIZE)
            MoveToHeap(MAX_SVECTOR_SIZE);
        size_ = size;
    }

    /* A capacity above 64 is exact: the vector does not grow past it by itself. */
    void reserve(std::size_t size)
    {
        if (size > MAX_SVECTOR_SIZE)
            throw MaxSizeExceeded();
        if (size > DEFAULT_SVECTOR_SIZE && size >= size_)
            MoveToHeap(size);
    }

    void clear() noexcept
    {
        size_ = 0;
    }

    std::size_t size() const noexcept
    {
        return size_;
    }

    bool empty() const noexcept
    {
        return size_ == 0;
    }

    T *data() noexcept
    {
        return heap_ ? heap_ : storage_;
    }

    const T *data() const noexcept
    {
        return heap_ ? heap_ : storage_;
    }

    T *begin() noexcept
    {
        return data();
    }

    const T *begin() const noexcept
    {
        return data();
    }

    T *end() noexcept
    {
        return data() + size_;
    }

    const T *end() const noexcept
    {
        return data() + size_;
    }

    T &at(std::size_t i)
    {
        return data()[Checked(i)];
    }

    const T &at(std::size_t i) const
    {
        return data()[Checked(i)];
    }

    T &operator[](std::size_t i)
    {
        return at(i);
    }

    const T &operator[](std::size_t i) const
    {
        return at(i);
    }

    bool operator==(const SVector<T> &other) const
    {
        return size_ == other.size_ && FirstDifference(other) == size_;
    }

    bool operator!=(const SVector<T> &other) const
    {
        return !(*this == other);
    }

    /* Shorter first, then by the first element that differs. */
    bool operator<(const SVector<T> &other) const
    {
        if (size_ != other.size_)
            return size_ < other.size_;
        const std::size_t i = FirstDifference(other);
        return i < size_ && data()[i] < other.data()[i];
    }

private:
    std::size_t Checked(std::size_t i) const
    {
        if (i >= size_)
            throw std::out_of_range("SVector: the index is past the end");
        return i;
    }

    std::size_t FirstDifference(const SVector<T> &other) const
    {
        std::size_t i = 0;
        while (i < size_ && data()[i] == other.data()[i])
            i++;
        return i;
    }

    void Assign(const T *elements, std::size_t count)
    {
        if (heap_ && count > capacity_ && count <= MAX_SVECTOR_SIZE)
            MoveToHeap(MAX_SVECTOR_SIZE);
        resize(count);
        for (std::size_t i = 0; i < count; i++)
            data()[i] = elements[i];
    }

    /* The block comes from malloc because a caller built with other headers may free it. */
    void MoveToHeap(std::size_t capacity)
    {
        T *block = static_cast<T *>(std::malloc(capacity * sizeof(T)));
        if (!block)
            throw std::bad_alloc();
        for (std::size_t i = 0; i < capacity; i++)
            new (block + i) T();
        for (std::size_t i = 0; i < size_; i++)
            block[i] = std::move(data()[i]);
        ReleaseHeap();
        heap_ = block;
        capacity_ = capacity;
    }

    void ReleaseHeap() noexcept
    {
        for (std::size_t i = 0; heap_ && i < capacity_; i++)
            heap_[i].~T();
        std::free(heap_);
    }

    /* This layout is part of the ABI. */
    std::size_t capacity_ = 0; // of the heap block
    std::size_t size_ = 0;
    T storage_[DEFAULT_SVECTOR_SIZE + 1] = {};
    T *heap_ = nullptr;
};

namespace detail
{

/* A template over the stream, so that only callers need <ostream>. */
template <class Stream, class T>
Stream &PrintJoined(Stream &os, const SVector<T> &svector)
{
    for (std::size_t i = 0; i < svector.size(); i++)
        os << (i > 0 ? "," : "") << svector[i];
    return os;
}

} // namespace detail

template <class T>
std::ostream &operator<<(std::ostream &os, const SVector<T> &svector)
{
    return detail::PrintJoined(os, svector);
}

} // namespace atb
#endif
