/* A std::string of either ABI, in a form that is the same in both. */
#ifndef ACLSHIM_ATB_TEXT_H
#define ACLSHIM_ATB_TEXT_H

#include <string_view>
#include <vector>

namespace aclshim
{

class Text
{
public:
    explicit Text(std::string_view text) : bytes_(text.size() + 1)
    {
        text.copy(bytes_.data(), text.size());
    }

    const char *c_str() const
    {
        return bytes_.data();
    }
    std::string_view view() const
    {
        return {bytes_.data(), bytes_.size() - 1};
    }
    bool operator==(std::string_view other) const
    {
        return view() == other;
    }

private:
    std::vector<char> bytes_;
};

} // namespace aclshim
#endif
