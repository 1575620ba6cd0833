/* Finding or making communicators: for the collectives, and as <atb/comm.h>. */
#include "atb/collectives/membership.h"

#include <atb/comm.h>
#include <charconv>
#include <hccl/hccl.h>
#include <map>
#include <mutex>
#include <unistd.h>

#include "hccl/collective.h"
#include "hccl/join.h"
#include "runtime/handle.h"

namespace aclshim
{

namespace
{

constexpr Status COMM_EMPTY = atb::ERROR_COMM_EMPTY;
constexpr size_t LONGEST_DOMAIN = 128;

void want_ranks(int rank, int root, int size)
{
    uint32_t devices = 0;
    aclrtGetDeviceCount(&devices);
    require(size > 0, PARAM, "rankSize is {}, but must be positive", size);
    require(size <= static_cast<int64_t>(devices), PARAM,
            "rankSize is {}, but there are {} devices; ACLSHIM_DEVICES sets how many", size,
            devices);
    want_between("rank", rank, 0, size - 1);
    want_between("rankRoot", root, 0, size - 1);
}

/* HCCL has already left its own sentence. */
void want_success(HcclResult result, Status status = COMM_EMPTY)
{
    require(result == HCCL_SUCCESS, status, "HCCL gave error {}", result);
}

std::string variable(const char *name)
{
    const char *value = std::getenv(name);
    return value ? value : "";
}

/* What ranks of one machine meet under. The variable keeps jobs that run side by side apart. */
std::string meeting_name(std::string_view library, std::string_view domain)
{
    return "atb/" + std::string(library) + "/" + variable("ATB_SHARE_MEMORY_NAME_SUFFIX") + "/" +
           std::string(domain);
}

/* Among processes lccl takes "", "id" or "id:megabytes", and only the id tells domains apart. */
std::string lccl_domain_id(const Text &domain)
{
    const auto number = [](std::string_view digits) {
        int value = -1;
        const char *end = digits.data() + digits.size();
        return std::from_chars(digits.data(), end, value).ptr == end ? value : -1;
    };
    const std::string_view text = domain.view();
    const size_t colon = text.find(':');
    const int id = text.empty() ? 0 : number(text.substr(0, colon));
    require(id >= 0 && id <= 65535 &&
                (colon == std::string_view::npos || number(text.substr(colon + 1)) > 0),
            COMM_EMPTY,
            "commDomain is \"{}\", but with COMM_MULTI_PROCESS it must be a number up to 65535",
            domain.c_str());
    return std::to_string(id);
}

HcclComm meet(const api_call &call, const std::string &name, int rank, int root, int size,
              Status status)
{
    want_ranks(rank, root, size);
    HcclComm made = nullptr;
    want_success(join_by_name(&call, name.c_str(), size, rank, root, &made), status);
    return made;
}

HcclComm from_table(const api_call &call, const char *path, uint32_t rank)
{
    require(path != nullptr, PARAM, "rankTableFile is null");
    HcclComm made = nullptr;
    want_success(join_by_table(&call, path, rank, &made));
    return made;
}

/* The communicator under this key, which is made once and lasts as long as the process. */
template <class Make>
HcclComm keep(const std::string &key, const Make &make)
{
    struct Entry {
        std::mutex making; // held while other ranks are awaited, so each key has its own
        HcclComm handle = nullptr;
    };
    static std::mutex finding;
    static auto *const entries = new std::map<std::string, Entry>;
    std::unique_lock found(finding);
    Entry &entry = (*entries)[key];
    found.unlock();

    const std::lock_guard lock(entry.making);
    if (!entry.handle) {
        entry.handle = make();
        lock_acquire();
        handle_adopt(entry.handle);
        lock_release();
    }
    return entry.handle;
}

/* The body of a function of atb::Comm that gives a communicator and its name, or null. */
template <class Make>
HcclComm named(const api_call &call, char *name, const Make &make)
{
    HcclComm made = nullptr;
    guarded(call, [&] { made = make(); });
    if (made && name)
        HcclGetCommName(made, name);
    return made;
}

} // namespace

void Membership::check(std::initializer_list<std::string_view> backends) const
{
    Sentence allowed;
    for (const std::string_view &backend : backends)
        allowed.append(&backend == backends.begin() ? "{}" : " or {}", {backend.data()});
    require(is_one_of(backend_.view(), backends), PARAM, "backend is \"{}\", but must be {}",
            backend_.c_str(), allowed.text());
    want_between("commMode", mode_, atb::infer::COMM_MULTI_PROCESS, atb::infer::COMM_MULTI_THREAD);
    require(domain_.view().size() <= LONGEST_DOMAIN, PARAM,
            "commDomain has {} characters, but the limit is {}", domain_.view().size(),
            LONGEST_DOMAIN);
    if (!table_.view().empty())
        require(access(table_.c_str(), F_OK) == 0, PARAM, "rankTableFile {} does not exist",
                table_.c_str());
    else if (!given_)
        want_ranks(rank_, root_, size_);
}

void *Membership::kept(const api_call &call) const
{
    const std::string key = std::to_string(rank_) + "/" + domain_.c_str();
    if (!is_lccl()) {
        return keep("hccl/" + key, [&] {
            return table_.view().empty() ? meet(call, meeting_name("hccl", domain_.view()), rank_,
                                                root_, size_, COMM_EMPTY)
                                         : from_table(call, table_.c_str(), rank_);
        });
    }
    return keep("lccl/" + key, [&] {
        const std::string domain = mode_ == atb::infer::COMM_MULTI_THREAD
                                       ? std::to_string(getpid()) + "/" + domain_.c_str()
                                       : variable("LCAL_COMM_ID") + "#" + lccl_domain_id(domain_);
        return meet(call, meeting_name("lccl", domain), rank_, 0, size_, RT_FAIL);
    });
}

CommunicatorPtr Membership::join(const api_call &call, bool uses_size) const
{
    const bool is_given = given_ && !is_lccl();
    communicator *found = communicator_of(is_given ? given_ : kept(call));
    require(found != nullptr, COMM_EMPTY, "{} is no communicator, or has been destroyed",
            is_given ? "hcclComm" : "the one kept for this rank and commDomain");
    CommunicatorPtr group(found, communicator_release);
    const bool has_own_size = is_given || (!is_lccl() && !table_.view().empty());
    require(communicator_size(found) == size_ || (has_own_size && !uses_size), PARAM,
            "rankSize is {}, but the communicator has {} ranks{}", size_, communicator_size(found),
            is_given ? "" : "; ATB keeps the first that it makes for each rank and commDomain");
    return group;
}

} // namespace aclshim

namespace atb::Comm
{

using namespace aclshim;

HcclComm CreateHcclComm(int32_t rank, int32_t rankRoot, int32_t rankSize, char *commName)
{
    const api_call call = THIS_CALL;
    return named(call, commName, [&] {
        return meet(call, meeting_name("hccl", ""), rank, rankRoot, rankSize, COMM_EMPTY);
    });
}

HcclComm CreateHcclCommByRankTableFile(int32_t rank, int32_t /*rankSize*/,
                                       const char *rankTableFile, char *commName)
{
    const api_call call = THIS_CALL;
    return named(call, commName, [&] { return from_table(call, rankTableFile, rank); });
}

HcclComm CreateHcclCrossMulitComm(const char *rankTableFile, uint32_t subCommRankId,
                                  std::vector<uint32_t> &rankIds, uint64_t subCommId,
                                  uint32_t hcclBufferSize, char *commName)
{
    const api_call call = THIS_CALL;
    return named(call, commName, [&] {
        require(rankTableFile != nullptr, PARAM, "rankTableFile is null");
        require(subCommRankId < rankIds.size(), PARAM, "subCommRankId is {}, but rankIds has {}",
                subCommRankId, rankIds.size());
        const uint32_t rank = rankIds[subCommRankId];
        HcclComm whole = keep("table/" + std::to_string(rank) + "/" + rankTableFile,
                              [&] { return from_table(call, rankTableFile, rank); });
        HcclCommConfig config;
        HcclCommConfigInit(&config);
        config.hcclBufferSize = hcclBufferSize;
        HcclComm part = nullptr;
        want_success(HcclCreateSubCommConfig(&whole, rankIds.size(), rankIds.data(), subCommId,
                                             subCommRankId, &config, &part));
        return part;
    });
}

Status DestoryHcclComm(HcclComm comm)
{
    return guarded(THIS_CALL, [&] {
        require(comm != nullptr, PARAM, "comm is null");
        want_success(HcclCommDestroy(comm), ERROR_HCCL_FAIL);
    });
}

} // namespace atb::Comm
