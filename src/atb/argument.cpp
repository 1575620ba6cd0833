#include "atb/argument.h"

#include <algorithm>

namespace aclshim
{

Shape::Shape(std::initializer_list<int64_t> sizes)
{
    for (const int64_t size : sizes)
        push_back(size);
}

Shape::Shape(const atb::Dims &dims)
{
    require(dims.dimNum <= atb::MAX_DIM, DIM, "a tensor has rank {}, but the limit is 8",
            dims.dimNum);
    rank_ = static_cast<int>(dims.dimNum);
    std::copy_n(dims.dims, rank_, sizes_);
}

int Shape::position(int axis) const
{
    require(axis >= -rank_ && axis < rank_, DIM, "the shape {} has no axis {}", *this, axis);
    return axis < 0 ? axis + rank_ : axis;
}

int64_t Shape::operator[](int axis) const
{
    return sizes_[position(axis)];
}

int64_t &Shape::operator[](int axis)
{
    return sizes_[position(axis)];
}

bool Shape::operator==(const Shape &other) const
{
    return std::equal(sizes_, sizes_ + rank_, other.sizes_, other.sizes_ + other.rank_);
}

Shape Shape::operator+(const Shape &tail) const
{
    Shape joined = *this;
    for (int axis = 0; axis < tail.rank_; axis++)
        joined.push_back(tail[axis]);
    return joined;
}

void Shape::push_back(int64_t size)
{
    require(rank_ < static_cast<int>(std::size(sizes_)), DIM_NUM, "a shape has too many axes");
    sizes_[rank_++] = size;
}

Shape Shape::before(int axis) const
{
    Shape head = *this;
    head.rank_ = axis == rank_ ? axis : position(axis);
    return head;
}

Shape Shape::from(int axis) const
{
    Shape tail;
    for (int i = before(axis).rank_; i < rank_; i++)
        tail.push_back(sizes_[i]);
    return tail;
}

int64_t Shape::elements() const
{
    int64_t count = 1;
    for (int axis = 0; axis < rank_; axis++)
        require(!__builtin_mul_overflow(count, sizes_[axis], &count), SIZE,
                "the size of {} overflows", *this);
    return count;
}

atb::Dims Shape::dims() const
{
    require(rank_ <= static_cast<int>(atb::MAX_DIM), DIM_NUM,
            "the output would be {}, but a tensor has at most 8 axes", *this);
    atb::Dims dims = {};
    dims.dimNum = rank_;
    std::copy_n(sizes_, rank_, dims.dims);
    return dims;
}

bool broadcasts_to(const Shape &from, const Shape &to)
{
    if (from.rank() > to.rank())
        return false;
    for (int axis = -from.rank(); axis < 0; axis++) {
        if (from[axis] != 1 && from[axis] != to[axis])
            return false;
    }
    return true;
}

bool Argument::is_nz() const
{
    return format == ACL_FORMAT_FRACTAL_NZ;
}

bool Argument::is_empty() const
{
    return rank() == 0 || std::count(shape.data(), shape.data() + rank(), 0) > 0;
}

atb::TensorDesc Argument::desc() const
{
    return {dtype, format, shape.dims()};
}

void want_rank(const Argument &x, std::initializer_list<int> ranks, Status status)
{
    if (std::count(ranks.begin(), ranks.end(), x.rank()) > 0)
        return;
    Sentence allowed;
    for (const int &rank : ranks)
        allowed.append(&rank == ranks.begin() ? "{}" : " or {}", {rank});
    fail(status, "{} must have rank {}", {x, allowed.text()});
}

void want_shape(const Argument &x, const Shape &shape, Status status)
{
    require(x.shape == shape, status, "{} must have the shape {}", x, shape);
}

void want_rank_and_shape(const Argument &x, const Shape &shape, Status rank_status)
{
    want_shape(x, shape, x.rank() == shape.rank() ? DIM : rank_status);
}

void want_multiple(const Argument &x, int axis, int64_t unit, Status status)
{
    require(x[axis] % unit == 0, status, "dimension {} of {} must be a multiple of {}",
            axis < 0 ? axis + x.rank() : axis, x, unit);
}

void want_equal(const Argument &a, int a_axis, const Argument &b, int b_axis, const char *what)
{
    require(a[a_axis] == b[b_axis], DIM, "the {} is {} in {}, but {} in {}", what, a[a_axis], a,
            b[b_axis], b);
}

Shape want_broadcast(const Argument &a, const Argument &b)
{
    const Shape &shorter = a.rank() < b.rank() ? a.shape : b.shape;
    Shape result = a.rank() < b.rank() ? b.shape : a.shape;
    for (int axis = -shorter.rank(); axis < 0; axis++)
        result[axis] = std::max(result[axis], shorter[axis]);
    require(broadcasts_to(a.shape, result) && broadcasts_to(b.shape, result), DIM,
            "{} and {} do not broadcast together", a, b);
    return result;
}

} // namespace aclshim
