/* Four keys matter, wherever they stand. The rest is only checked to be JSON. */
#include "runtime/lifetime/config.h"

#include "base/json.h"

static aclError read_keys(const api_call *call, const char *path, const json_file *file,
                          init_config *config)
{
    for (int i = 0; i < file->count; i++) {
        const json_value *value = &file->values[i];
        config->asks_for_data |=
            json_is(value->key, "dump_path") || json_is(value->key, "profiler");
        bool is_device = json_is(value->key, "default_device");
        if (!is_device && !json_is(value->key, "err_msg_mode"))
            continue;
        int32_t number = json_whole_number(value);
        if (number < 0)
            return refuse(call, ACL_ERROR_PARSE_FILE, "%s, line %d: %.*s must be a whole number",
                          path, value->line, value->key.length, value->key.at);
        if (is_device)
            config->default_device = number;
        else
            config->shares_error_text = number == 1;
    }
    return ACL_SUCCESS;
}

aclError config_read(const api_call *call, const char *path, init_config *config)
{
    *config = (init_config){.default_device = -1};
    if (!path || !*path) {
        config->text = new_object(call, 1);
        return config->text ? ACL_SUCCESS : refusal();
    }
    json_file file;
    json_outcome outcome = json_read(path, &file);
    aclError failure = outcome == JSON_MALFORMED ? ACL_ERROR_PARSE_FILE : ACL_ERROR_INVALID_FILE;
    aclError status = outcome == JSON_READ
                          ? read_keys(call, path, &file, config)
                          : refuse(call, failure, "configPath %s %s", path, file.complaint);
    if (status == ACL_SUCCESS) {
        config->text = file.text;
        file.text = NULL;
    }
    json_free(&file);
    return status;
}
