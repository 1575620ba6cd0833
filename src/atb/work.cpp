#include "atb/work.h"

#include <algorithm>

namespace aclshim
{

View::View(plan *p, const view *v) : plan_(p), view_(v)
{
    if (refused(p))
        throw Faulted{};
    name = v ? v->name : "";
}

int View::rank() const
{
    return view_->rank;
}

int64_t View::operator[](int axis) const
{
    return size_at(view_, axis);
}

Shape View::shape() const
{
    Shape sizes;
    for (int axis = 0; axis < view_->rank; axis++)
        sizes.push_back(view_->shape[axis]);
    return sizes;
}

View View::narrow(int axis, int64_t start, int64_t length) const
{
    return {plan_, view_narrow(plan_, view_, axis, start, length)};
}

View View::select(int axis, int64_t index) const
{
    return {plan_, view_select(plan_, view_, axis, index)};
}

View View::transpose(int first, int second) const
{
    return {plan_, view_transpose(plan_, view_, first, second)};
}

View View::unsqueeze(int axis) const
{
    return {plan_, view_unsqueeze(plan_, view_, axis)};
}

View View::expand(const Shape &shape) const
{
    return {plan_, view_expand(plan_, view_, shape.rank(), shape.data())};
}

View View::as(const Shape &shape) const
{
    const auto reshape = [this](const view *from, const Shape &to) {
        const view *shaped = view_try_reshape(plan_, from, to.rank(), to.data());
        require(shaped != nullptr, atb::ERROR_INTERNAL_ERROR, "{} is not contiguous", name);
        return View(plan_, shaped);
    };
    const int64_t held = element_count(view_);
    const int64_t wanted = shape.elements();
    if (wanted == held)
        return reshape(view_, shape);
    require(wanted < held, SIZE, "{} {} is too small to be read as {}", name, this->shape(), shape);
    return reshape(reshape(view_, {held}).narrow(0, 0, wanted), shape);
}

int64_t Lengths::batch() const
{
    return shape[-1];
}

int64_t Lengths::longest() const
{
    return *std::max_element(values.begin(), values.end());
}

int64_t Lengths::operator[](int64_t i) const
{
    require(i < static_cast<int64_t>(values.size()), SIZE, "{} {} has no entry {}", name, shape, i);
    require(values[i] >= 0, PARAM, "{}[{}] is {}, but a length cannot be negative", name, i,
            values[i]);
    return values[i];
}

int64_t Lengths::of_keys(int64_t i) const
{
    return (*this)[shape.rank() == 2 && shape[0] == 2 ? batch() + i : i];
}

View Work::optional(std::string_view input) const
{
    const View *found = in.find(input);
    return found ? *found : View();
}

View Work::member(const char *list, int64_t index) const
{
    return (&members[list])[index];
}

View Work::wrap(const view *v) const
{
    return {p, v};
}

View Work::constant(double value) const
{
    return wrap(::constant(p, value));
}

View Work::temporary(dtype type, const Shape &shape) const
{
    return wrap(::temporary(p, type, shape.rank(), shape.data()));
}

const int64_t *Work::integers(const View &tensor) const
{
    return reinterpret_cast<const int64_t *>(wrap(dense_input(p, tensor, DT_I64))->data);
}

} // namespace aclshim
