#include "tensor/two_phase.h"

#include <inttypes.h>

#include "report/finding.h"
#include "tensor/binding.h"

enum {
    /* Never touched. It is there so that callers' handling of a workspace runs and is checked. */
    WORKSPACE_BYTES = 512,
};

static bool needs_workspace(const executor *work)
{
    return !work->does_nothing && !work->info->no_workspace;
}

int32_t operator_plan(const api_call *call, const operator_info *info, const argument *given,
                      uint64_t *workspace_size, void **handle)
{
    if (!workspace_size || !handle)
        return refuse(call, ACLNN_ERR_PARAM_NULLPTR, "%s is null",
                      handle ? "workspaceSize" : "executor");
    executor *work = NULL;
    lock_acquire();
    int32_t status = bind_arguments(call, info, given, BIND_HANDLES, &work);
    if (!status)
        status = check_arguments(work);
    void *made = status ? NULL : handle_create(call, HANDLE_EXECUTOR, work);
    if (made) {
        *workspace_size = needs_workspace(work) ? WORKSPACE_BYTES : 0;
        *handle = made;
    }
    lock_release();
    if (made)
        return 0;
    executor_release(work);
    return status ? status : ACLNN_ERR_INNER_NULLPTR;
}

/* Most executors follow their handles, so the addresses may be set up to the launch. */
static void read_addresses(const api_call *call, executor *work)
{
    if (work->info->kind == EXECUTOR_GENERATED)
        return;
    for (bound_tensor *bound = work->tensors; bound < work->tensors + work->tensor_count; bound++) {
        const tensor_descriptor *tensor = handle_find(bound->handle, HANDLE_TENSOR);
        if (tensor) {
            bound->address = tensor->data;
        } else if (bound->handle) {
            finding found = {FINDING_USE_AFTER_FREE, SEVERITY_WARNING, *call,
                             .fix = "destroy a tensor's handle after the executor's last launch"};
            report_finding(&found,
                           "the aclTensor for %s was destroyed before this launch, and most "
                           "executors still point at it",
                           bound->described.name);
        }
    }
}

static void check_workspace(const api_call *call, const executor *work, uint64_t stated)
{
    if (stated >= WORKSPACE_BYTES || !needs_workspace(work))
        return;
    report_finding(&(finding){.kind = FINDING_WORKSPACE_TOO_SMALL, .call = *call},
                   "workspaceSize is %" PRIu64 " bytes, but %sGetWorkspaceSize asked for %d",
                   stated, work->info->name, WORKSPACE_BYTES);
}

int32_t operator_launch(const api_call *call, void *workspace, uint64_t workspace_size,
                        void *handle, void *stream)
{
    int32_t status = bad_handle_status(handle);
    task *queued = NULL;
    lock_acquire();
    executor *work = handle_require(call, handle, HANDLE_EXECUTOR, "executor", status);
    if (!work) {
        lock_release();
        return status;
    }
    bool lacks_workspace = !workspace && workspace_size > 0;
    bool is_last = !work->repeatable || lacks_workspace;
    if (is_last)
        handle_destroy(call, handle, HANDLE_EXECUTOR, "executor", status);
    if (lacks_workspace) {
        status = refuse(call, ACLNN_ERR_PARAM_NULLPTR,
                        "workspace is null, but workspaceSize is %" PRIu64, workspace_size);
    } else {
        status = ACLNN_ERR_INNER_NULLPTR;
        check_workspace(call, work, workspace_size);
        read_addresses(call, work);
        bool shown = workspace_size >= WORKSPACE_BYTES && needs_workspace(work);
        queued =
            executor_task_create(work, call, NULL, workspace, shown ? WORKSPACE_BYTES : 0, is_last);
    }
    if (is_last && !queued)
        executor_release(work);
    lock_release();
    return queued ? executor_task_submit(stream, queued) : status;
}
