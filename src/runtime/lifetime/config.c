/* Four keys matter, and the rest is only checked to be JSON, which is too little to be worth a
 * library that every client would have to load. */
#include "runtime/lifetime/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    MAX_FILE_BYTES = 10 << 20,
    MAX_DEPTH = 64,
};

typedef struct parser {
    const char *at;
    const char *expected; /* what was missing, after a failure */
    init_config *config;
} parser;

static bool fail(parser *json, const char *expected)
{
    json->expected = expected;
    return false;
}

static void skip_space(parser *json)
{
    json->at += strspn(json->at, " \t\r\n");
}

static bool accept(parser *json, const char *token)
{
    skip_space(json);
    if (strncmp(json->at, token, strlen(token)) != 0)
        return false;
    json->at += strlen(token);
    return true;
}

static bool skip_string(parser *json)
{
    if (!accept(json, "\""))
        return fail(json, "a name in double quotes");
    for (; *json->at != '"'; json->at++) {
        if (*json->at == '\\')
            json->at++;
        if ((unsigned char)*json->at < ' ')
            return fail(json, "a closing quote");
    }
    json->at++;
    return true;
}

/* The vendor writes these as strings; a bare number is as clear. */
static bool read_setting(parser *json, int32_t *setting)
{
    bool quoted = accept(json, "\"");
    char *end = NULL;
    long number = strtol(json->at, &end, 10);
    if (end == json->at || number < 0 || number > INT32_MAX)
        return fail(json, "a whole number");
    json->at = end;
    *setting = (int32_t)number;
    return !quoted || accept(json, "\"") || fail(json, "a whole number");
}

static bool is_key(const char *key, const char *quoted_name)
{
    return strncasecmp(key, quoted_name, strlen(quoted_name)) == 0;
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it
static bool read_value(parser *json, int depth);

static bool read_member(parser *json, int depth)
{
    skip_space(json);
    const char *key = json->at;
    if (!skip_string(json))
        return false;
    if (!accept(json, ":"))
        return fail(json, "a colon");
    if (is_key(key, "\"default_device\""))
        return read_setting(json, &json->config->default_device);
    json->config->asks_for_data |= is_key(key, "\"dump_path\"") || is_key(key, "\"profiler\"");
    if (!is_key(key, "\"err_msg_mode\""))
        return read_value(json, depth);
    int32_t mode = 0;
    bool valid = read_setting(json, &mode);
    json->config->shares_error_text = mode == 1;
    return valid;
}

static bool read_items(parser *json, int depth, bool (*read_item)(parser *, int), const char *close)
{
    if (depth == MAX_DEPTH)
        return fail(json, "at most 64 levels of nesting");
    if (accept(json, close))
        return true;
    do {
        if (!read_item(json, depth + 1))
            return false;
    } while (accept(json, ","));
    return accept(json, close) || fail(json, "a comma or a closing bracket");
}

static bool read_value(parser *json, int depth)
{
    if (accept(json, "{"))
        return read_items(json, depth, read_member, "}");
    if (accept(json, "["))
        return read_items(json, depth, read_value, "]");
    if (accept(json, "true") || accept(json, "false") || accept(json, "null"))
        return true;
    if (*json->at == '"')
        return skip_string(json);
    size_t digits = strspn(json->at, "+-.0123456789eE");
    json->at += digits;
    return digits > 0 || fail(json, "a value");
}
// NOLINTEND(misc-no-recursion)

static aclError parse(const api_call *call, const char *path, init_config *config, size_t size)
{
    parser json = {.at = config->text, .config = config};
    const char *end = config->text + size;
    accept(&json, "\xEF\xBB\xBF");
    skip_space(&json);
    if (json.at == end)
        return ACL_SUCCESS;
    if (read_value(&json, 0)) {
        skip_space(&json);
        if (json.at == end)
            return ACL_SUCCESS;
        fail(&json, "the end of the file");
    }
    int line = 1;
    for (const char *at = config->text; at < json.at; at++)
        line += *at == '\n';
    return refuse(call, ACL_ERROR_PARSE_FILE, "%s is not JSON in UTF-8: line %d needs %s", path,
                  line, json.expected);
}

static aclError load(const api_call *call, const char *path, init_config *config)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return refuse(call, ACL_ERROR_INVALID_FILE, "configPath is %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
        return refuse(call, ACL_ERROR_INVALID_FILE,
                      "configPath is %s, but must be a regular file of at most 10 MiB", path);
    config->text = new_object(call, (size_t)status.st_size + 1);
    if (!config->text)
        return refusal();
    FILE *file = fopen(path, "re");
    if (!file)
        return refuse(call, ACL_ERROR_INVALID_FILE, "configPath is %s: %s", path, strerror(errno));
    size_t size = fread(config->text, 1, (size_t)status.st_size, file);
    fclose(file);
    return parse(call, path, config, size);
}

aclError config_read(const api_call *call, const char *path, init_config *config)
{
    *config = (init_config){.default_device = -1};
    if (!path || !*path) {
        config->text = new_object(call, 1);
        return config->text ? ACL_SUCCESS : refusal();
    }
    aclError status = load(call, path, config);
    if (status != ACL_SUCCESS)
        free(config->text);
    return status;
}
