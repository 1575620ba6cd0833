/* Tensor descriptors in the form that shape rules are written in. */
#ifndef ACLSHIM_ATB_ARGUMENT_H
#define ACLSHIM_ATB_ARGUMENT_H

#include "atb/refusal.h"

namespace aclshim
{

/* A negative axis counts from the end. An axis that does not exist is refused, never read. */
class Shape
{
public:
    Shape() = default;
    Shape(std::initializer_list<int64_t> sizes);
    explicit Shape(const atb::Dims &dims);

    int rank() const
    {
        return rank_;
    }
    const int64_t *data() const
    {
        return sizes_;
    }
    int64_t operator[](int axis) const;
    int64_t &operator[](int axis);
    bool operator==(const Shape &other) const;
    Shape operator+(const Shape &tail) const;

    void push_back(int64_t size);
    Shape before(int axis) const;
    Shape from(int axis) const;
    int64_t elements() const;
    atb::Dims dims() const;

private:
    int position(int axis) const;

    int rank_ = 0;
    int64_t sizes_[2 * atb::MAX_DIM] = {}; // room to join two shapes before judging the result
};

bool broadcasts_to(const Shape &from, const Shape &to);

struct Argument {
    const char *name;
    aclDataType dtype;
    aclFormat format;
    Shape shape;

    int rank() const
    {
        return shape.rank();
    }
    int64_t operator[](int axis) const
    {
        return shape[axis];
    }
    bool is_nz() const;
    bool is_empty() const;
    atb::TensorDesc desc() const;
};

/* The tensors on one side of an operation, by position or by their names in the dtype table. */
template <class T>
class Named
{
public:
    std::vector<T> items;

    const T *find(std::string_view name) const
    {
        for (const T &item : items) {
            if (item.name == name)
                return &item;
        }
        return nullptr;
    }
    const T &operator[](const char *name) const
    {
        const T *item = find(name);
        require(item != nullptr, atb::ERROR_INTERNAL_ERROR, "this variant has no {}", name);
        return *item;
    }
    const T &operator[](int position) const
    {
        return items.at(position);
    }
    T &operator[](int position)
    {
        return items.at(position);
    }
    int size() const
    {
        return static_cast<int>(items.size());
    }
};

using Arguments = Named<Argument>;

void want_rank(const Argument &x, std::initializer_list<int> ranks, Status status);
void want_shape(const Argument &x, const Shape &shape, Status status);
/* A wrong rank gives `rank_status`, and a wrong dimension DIM. */
void want_rank_and_shape(const Argument &x, const Shape &shape, Status rank_status);
void want_multiple(const Argument &x, int axis, int64_t unit, Status status);
/* Two axes that stand for the same thing, such as "head size". Gives DIM. */
void want_equal(const Argument &a, int a_axis, const Argument &b, int b_axis, const char *what);
/* The shape that both stretch to, as in NumPy. Gives DIM. */
Shape want_broadcast(const Argument &a, const Argument &b);

} // namespace aclshim
#endif
