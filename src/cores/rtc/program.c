/* aclrtc: compiling kernels while the program runs, with the toolkit's aclshim-ascendc. */
#include <acl/acl_rt_compile.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cores/rtc/image.h"
#include "runtime/entry.h"

/* The vendor's numbers, which its header does not name. */
enum {
    INVALID_PROGRAM = 176000,
    INVALID_INPUT = 176001,
    INVALID_OPTION = 176002,
    COMPILE_ERROR = 176003,
    ALREADY_COMPILED = 176005,
    NOT_YET_COMPILED = 176006,
    UNKNOWN_NAME = 176007,
    OUT_OF_MEMORY = 276001,
    INTERNAL_ERROR = 576000,
};

typedef struct bytes {
    char *data;
    size_t size;
} bytes;

typedef struct program {
    bytes request; /* records for aclshim/ascendc/_rtc.py: a letter, a text and a NUL each */
    bytes image;
    bytes log;
} program;

static char launcher[PATH_MAX];

/* The name that this library was loaded by may be relative, and the program may move. */
__attribute__((constructor)) static void locate_launcher(void)
{
    Dl_info self;
    char *own = dladdr(launcher, &self) ? realpath(self.dli_fname, NULL) : NULL;
    if (own) {
        *strrchr(own, '/') = '\0';
        snprintf(launcher, sizeof launcher, "%s/../bin/aclshim-ascendc", own);
    }
    free(own);
}

static bool append(bytes *to, const void *data, size_t size)
{
    char *grown = realloc(to->data, to->size + size + 1);
    if (!grown)
        return false;
    memcpy(grown + to->size, data, size);
    *to = (bytes){grown, to->size + size};
    grown[to->size] = '\0';
    return true;
}

static aclError add_record(const api_call *call, bytes *request, char kind, const char *text,
                           const char *argument)
{
    if (!text)
        return refuse(call, INVALID_INPUT, "%s is null", argument);
    const size_t size = request->size;
    if (append(request, &kind, 1) && append(request, text, strlen(text) + 1))
        return ACL_SUCCESS;
    request->size = size;
    return refuse(call, OUT_OF_MEMORY, "the host has no memory left for %s", argument);
}

static program *require_program(const api_call *call, aclrtcProg handle)
{
    lock_acquire();
    program *found = handle_require(call, handle, HANDLE_KERNEL_PROGRAM, "prog", INVALID_PROGRAM);
    lock_release();
    return found;
}

static void free_program(program *self)
{
    free(self->request.data);
    free(self->image.data);
    free(self->log.data);
    free(self);
}

aclError aclrtcCreateProg(aclrtcProg *prog, const char *src, const char *name, int numHeaders,
                          const char **headers, const char **includeNames)
{
    const api_call call = THIS_CALL;
    if (!prog)
        return refuse(&call, INVALID_INPUT, "prog is null");
    if (numHeaders < 0 || (numHeaders > 0 && !(headers && includeNames)))
        return refuse(&call, INVALID_INPUT, "numHeaders is %d, but so many are not given",
                      numHeaders);
    program *self = calloc(1, sizeof *self);
    if (!self)
        return refuse(&call, OUT_OF_MEMORY, "the host has no memory left for the program");
    bytes *request = &self->request;
    bool failed = add_record(&call, request, 'n', name, "name") ||
                  add_record(&call, request, 't', src, "src");
    for (int i = 0; i < numHeaders && !failed; i++)
        failed = add_record(&call, request, 'n', includeNames[i], "one of includeNames") ||
                 add_record(&call, request, 't', headers[i], "one of headers");
    if (failed) {
        free_program(self);
        return refusal();
    }
    lock_acquire();
    *prog = handle_create(&call, HANDLE_KERNEL_PROGRAM, self);
    lock_release();
    if (!*prog)
        free_program(self);
    return *prog ? ACL_SUCCESS : OUT_OF_MEMORY;
}

aclError aclrtcDestroyProg(aclrtcProg *prog)
{
    const api_call call = THIS_CALL;
    if (!prog)
        return refuse(&call, INVALID_INPUT, "prog is null");
    lock_acquire();
    program *self = handle_destroy(&call, *prog, HANDLE_KERNEL_PROGRAM, "prog", INVALID_PROGRAM);
    lock_release();
    if (!self)
        return refusal();
    free_program(self);
    *prog = NULL;
    return ACL_SUCCESS;
}

aclError aclrtcAddNameExpr(aclrtcProg prog, const char *nameExpression)
{
    const api_call call = THIS_CALL;
    program *self = require_program(&call, prog);
    if (!self)
        return refusal();
    if (self->image.size)
        return refuse(&call, ALREADY_COMPILED, "the program is already compiled");
    return add_record(&call, &self->request, 'e', nameExpression, "nameExpression");
}

/* A kernel goes by the expression itself. */
aclError aclrtcGetLoweredName(aclrtcProg prog, const char *nameExpression, const char **loweredName)
{
    const api_call call = THIS_CALL;
    const program *self = require_program(&call, prog);
    if (!self)
        return refusal();
    if (!nameExpression || !loweredName)
        return refuse(&call, INVALID_INPUT, "nameExpression or loweredName is null");
    if (!self->image.size)
        return refuse(&call, NOT_YET_COMPILED, "the program is not compiled");
    const char *end = self->request.data + self->request.size;
    for (const char *record = self->request.data; record < end; record += strlen(record) + 1)
        if (record[0] == 'e' && strcmp(record + 1, nameExpression) == 0) {
            *loweredName = record + 1;
            return ACL_SUCCESS;
        }
    return refuse(&call, UNKNOWN_NAME, "\"%s\" was not given to aclrtcAddNameExpr", nameExpression);
}

static bool read_back(int file, bytes *to)
{
    char piece[1 << 14];
    ssize_t size = 0;
    to->size = 0;
    while ((size = pread(file, piece, sizeof piece, (off_t)to->size)) > 0)
        if (!append(to, piece, size))
            return false;
    return size == 0;
}

/* With `files` as its standard input, output and error. Returns an errno. */
static int run_launcher(const int files[3])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, files[i], i);
    pid_t child = 0;
    const int error =
        posix_spawn(&child, launcher, &actions, NULL, (char *[]){launcher, "--rtc", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    /* The status is not needed, which a program that ignores SIGCHLD would not get. */
    if (error == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return error;
}

static aclError compile(const api_call *call, program *self)
{
    int files[3];
    for (int i = 0; i < 3; i++)
        files[i] = memfd_create("aclrtc", MFD_CLOEXEC);
    const ssize_t written = pwrite(files[0], self->request.data, self->request.size, 0);
    int error = written == (ssize_t)self->request.size ? run_launcher(files) : errno;
    if (error == 0 && !(read_back(files[1], &self->image) && read_back(files[2], &self->log)))
        error = ENOMEM;
    if (error == 0 && self->image.size && !append(&self->image, IMAGE_MARK, sizeof IMAGE_MARK))
        error = ENOMEM;
    for (int i = 0; i < 3; i++)
        close(files[i]);
    if (error != 0) {
        self->image.size = 0;
        return refuse(call, INTERNAL_ERROR, "cannot run %s: %s", launcher, strerror(error));
    }
    if (!self->image.size)
        return refuse(call, COMPILE_ERROR, "the source does not compile; see aclrtcGetCompileLog");
    return ACL_SUCCESS;
}

aclError aclrtcCompileProg(aclrtcProg prog, int numOptions, const char **options)
{
    const api_call call = THIS_CALL;
    program *self = require_program(&call, prog);
    if (!self)
        return refusal();
    if (numOptions < 0 || (numOptions > 0 && !options))
        return refuse(&call, INVALID_INPUT, "numOptions is %d, but so many are not given",
                      numOptions);
    const size_t without_options = self->request.size;
    aclError status = ACL_SUCCESS;
    for (int i = 0; i < numOptions && status == ACL_SUCCESS; i++)
        status = options[i] && !options[i][0]
                     ? refuse(&call, INVALID_OPTION, "option %d is empty", i)
                     : add_record(&call, &self->request, 'o', options[i], "one of options");
    if (status == ACL_SUCCESS)
        status = compile(&call, self);
    self->request.size = without_options;
    return status;
}

/* Either the size or the bytes. The log's include a NUL. */
static aclError give(const api_call *call, aclrtcProg prog, bool log, size_t *size, char *data)
{
    const program *self = require_program(call, prog);
    if (!self)
        return refusal();
    if (!size && !data)
        return refuse(call, INVALID_INPUT, "the result's pointer is null");
    const bytes *from = log ? &self->log : &self->image;
    if (size)
        *size = from->size + log;
    if (data)
        memcpy(data, from->size ? from->data : "", from->size + log);
    return ACL_SUCCESS;
}

aclError aclrtcGetBinDataSize(aclrtcProg prog, size_t *binDataSizeRet)
{
    const api_call call = THIS_CALL;
    return give(&call, prog, false, binDataSizeRet, NULL);
}

aclError aclrtcGetBinData(aclrtcProg prog, char *binData)
{
    const api_call call = THIS_CALL;
    return give(&call, prog, false, NULL, binData);
}

aclError aclrtcGetCompileLogSize(aclrtcProg prog, size_t *logSizeRet)
{
    const api_call call = THIS_CALL;
    return give(&call, prog, true, logSizeRet, NULL);
}

aclError aclrtcGetCompileLog(aclrtcProg prog, char *log)
{
    const api_call call = THIS_CALL;
    return give(&call, prog, true, NULL, log);
}
