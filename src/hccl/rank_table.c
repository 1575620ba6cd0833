#include "hccl/rank_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "runtime/entry.h"

enum {
    QUOTED_BYTES = 40
};

typedef struct listed_rank {
    const json_value *rank_id; /* NULL until the table gives it */
    json_text server_id;
    json_text host;
    int32_t device;
} listed_rank;

typedef struct reader {
    const api_call *call;
    const char *path;
    uint32_t rank_count;
    uint32_t server_count;
    listed_rank ranks[MAX_TABLE_RANKS];
} reader;

/* Refuses, and gives false. */
__attribute__((format(printf, 3, 4))) static bool
reject(const reader *table, const json_value *place, const char *format, ...)
{
    char sentence[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    refuse_as(table->call, HCCL_E_PARA, "EI0004", "the rank table %s, line %d: %s", table->path,
              place->line, sentence);
    return false;
}

static bool reject_value(const reader *table, const json_value *value, const char *expected)
{
    json_text key = json_trimmed(value->key);
    if (value->kind == JSON_OBJECT || value->kind == JSON_ARRAY)
        return reject(table, value, "%.*s is %s, but must be %s", key.length, key.at,
                      value->kind == JSON_OBJECT ? "an object" : "a list", expected);
    int length = value->text.length < QUOTED_BYTES ? value->text.length : QUOTED_BYTES;
    return reject(table, value, "%.*s is \"%.*s\", but must be %s", key.length, key.at, length,
                  value->text.at, expected);
}

/* Leaves NULL if there is none. A repeated field is ambiguous, and so refused. */
static bool find_optional(const reader *table, const json_value *object, const char *name,
                          const json_value **found)
{
    *found = NULL;
    if (object->kind != JSON_OBJECT)
        return reject(table, object, "an object with %s must stand here", name);
    for (const json_value *member = NULL; (member = json_next(object, member));) {
        if (!json_is(member->key, name))
            continue;
        if (*found)
            return reject(table, member, "%s is already given on line %d", name, (*found)->line);
        *found = member;
    }
    return true;
}

/* These give NULL after refusing. */
static const json_value *field(const reader *table, const json_value *object, const char *name)
{
    const json_value *found = NULL;
    if (!find_optional(table, object, name, &found))
        return NULL;
    if (!found)
        reject(table, object, "the object that starts here has no %s", name);
    return found;
}

static const json_value *list_field(const reader *table, const json_value *object, const char *name)
{
    const json_value *list = field(table, object, name);
    if (!list || (list->kind == JSON_ARRAY && list->span > 1))
        return list;
    if (list->kind == JSON_ARRAY)
        reject(table, list, "%s is empty", name);
    else
        reject_value(table, list, "a list");
    return NULL;
}

static bool has_word(const reader *table, const json_value *object, const char *name,
                     const char *word)
{
    const json_value *value = field(table, object, name);
    return value && (json_is(value->text, word) || reject_value(table, value, word));
}

static bool read_name(const reader *table, const json_value *value, json_text *name)
{
    *name = json_trimmed(value->text);
    bool is_text = value->kind == JSON_STRING || json_whole_number(value) >= 0;
    return (is_text && name->length > 0 && name->length < SERVER_NAME_BYTES) ||
           reject_value(table, value, "a text of 1 to 64 bytes");
}

static bool same_text(json_text left, json_text right)
{
    return left.length == right.length && memcmp(left.at, right.at, (size_t)left.length) == 0;
}

/* `rank` comes with its server's part filled in. */
static bool read_device(reader *table, const json_value *device, listed_rank rank)
{
    const json_value *device_id = field(table, device, "device_id");
    rank.rank_id = device_id ? field(table, device, "rank_id") : NULL;
    if (!rank.rank_id)
        return false;
    rank.device = json_whole_number(device_id);
    if (rank.device < 0)
        return reject_value(table, device_id, "a whole number");
    int32_t number = json_whole_number(rank.rank_id);
    if (number < 0 || number >= MAX_TABLE_RANKS)
        return reject_value(table, rank.rank_id, "a whole number below 1024");
    if (table->ranks[number].rank_id)
        return reject(table, rank.rank_id, "rank_id %d is already given on line %d", number,
                      table->ranks[number].rank_id->line);
    for (int other = 0; other < MAX_TABLE_RANKS; other++) {
        const listed_rank *known = &table->ranks[other];
        if (known->rank_id && known->server_id.at == rank.server_id.at &&
            known->device == rank.device)
            return reject(table, device_id, "device_id %d of this server already has rank %d",
                          rank.device, other);
    }
    table->ranks[number] = rank;
    table->rank_count++;
    return true;
}

static bool read_server(reader *table, const json_value *server)
{
    listed_rank rank = {0};
    const json_value *id = field(table, server, "server_id");
    if (!id || !read_name(table, id, &rank.server_id))
        return false;
    for (int other = 0; other < MAX_TABLE_RANKS; other++) {
        if (table->ranks[other].rank_id && same_text(table->ranks[other].server_id, rank.server_id))
            return reject_value(table, id, "unlike every other server's");
    }
    rank.host = rank.server_id;
    static const char *const better_hosts[] = {"container_ip", "host_ip"};
    for (size_t i = 0; i < sizeof better_hosts / sizeof *better_hosts; i++) {
        const json_value *host = NULL;
        if (!find_optional(table, server, better_hosts[i], &host))
            return false;
        bool is_given = host && !json_is(host->text, "") && !json_is(host->text, "null");
        if (is_given && !read_name(table, host, &rank.host))
            return false;
    }
    const json_value *devices = list_field(table, server, "device");
    if (!devices)
        return false;
    for (const json_value *device = NULL; (device = json_next(devices, device));) {
        if (!read_device(table, device, rank))
            return false;
    }
    table->server_count++;
    return true;
}

static bool read_servers(reader *table, const json_value *top)
{
    if (!has_word(table, top, "status", "completed") || !has_word(table, top, "version", "1.0"))
        return false;
    const json_value *servers = list_field(table, top, "server_list");
    if (!servers)
        return false;
    for (const json_value *server = NULL; (server = json_next(servers, server));) {
        if (!read_server(table, server))
            return false;
    }
    const json_value *count = NULL;
    if (!find_optional(table, top, "server_count", &count))
        return false;
    char expected[64];
    snprintf(expected, sizeof expected, "%u, the length of server_list", table->server_count);
    return !count || json_whole_number(count) == (int32_t)table->server_count ||
           reject_value(table, count, expected);
}

/* Ranks run from 0 without a gap, and each server has one stretch of them. */
static bool check_order(const reader *table)
{
    for (uint32_t number = 0; number < MAX_TABLE_RANKS; number++) {
        const listed_rank *rank = &table->ranks[number];
        if (rank->rank_id && number >= table->rank_count)
            return reject(table, rank->rank_id,
                          "rank_id is %u, but must be below %u, the number of devices", number,
                          table->rank_count);
    }
    for (uint32_t number = 2; number < table->rank_count; number++) {
        const listed_rank *rank = &table->ranks[number];
        for (uint32_t other = 0; rank->server_id.at != rank[-1].server_id.at && other < number;
             other++) {
            if (table->ranks[other].server_id.at == rank->server_id.at)
                return reject(table, rank->rank_id,
                              "rank_id %u is on the server of rank %u, but rank %u is on another; "
                              "a server's ranks must be consecutive",
                              number, other, number - 1);
        }
    }
    return true;
}

/* FNV-1a. */
static uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return digest;
}

static void summarise(const reader *listed, rank_table *table)
{
    table->rank_count = listed->rank_count;
    table->server_count = listed->server_count;
    json_text host = listed->ranks[0].host;
    snprintf(table->root_host, sizeof table->root_host, "%.*s", host.length, host.at);
    uint64_t digest = UINT64_C(0xcbf29ce484222325);
    int32_t server = 0;
    for (uint32_t number = 0; number < listed->rank_count; number++) {
        const listed_rank *rank = &listed->ranks[number];
        server += number > 0 && rank->server_id.at != rank[-1].server_id.at;
        table->ranks[number] = (table_rank){server, rank->device};
        digest = digest_bytes(digest, &table->ranks[number], sizeof(table_rank));
        digest = digest_bytes(digest, rank->server_id.at, (size_t)rank->server_id.length);
    }
    table->digest = digest;
}

HcclResult rank_table_read(const api_call *call, const char *path, rank_table *table)
{
    if (!path)
        return refuse(call, HCCL_E_PTR, "clusterInfo is null");
    reader *listed = new_object(call, sizeof *listed);
    if (!listed)
        return HCCL_E_MEMORY;
    listed->call = call;
    listed->path = path;
    json_file file;
    bool valid = json_read(path, &file) == JSON_READ && file.count > 0;
    if (!valid)
        refuse_as(call, HCCL_E_PARA, "EI0004", "the rank table %s %s", path,
                  file.complaint[0] ? file.complaint : "is empty");
    valid = valid && read_servers(listed, file.values) && check_order(listed);
    if (valid)
        summarise(listed, table);
    json_free(&file);
    free(listed);
    return valid ? HCCL_SUCCESS : HCCL_E_PARA;
}
