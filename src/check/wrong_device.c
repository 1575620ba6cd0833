/* A task whose operand is in the memory of another device. The runtime reports the rest of this
 * kind, which it also refuses. */
#include "check/checks.h"
#include "check/phrase.h"
#include "runtime/device/device.h"

bool check_other_device(const actor *who, const touch *use)
{
    const allocation *block = use->block;
    /* A mapping has access rights of its own. */
    if (who->kind == ACTOR_HOST || block->kind != ALLOCATION_DEVICE ||
        devices_are_peers(who->device, block->device)) {
        return false;
    }
    finding found = finding_by(FINDING_WRONG_DEVICE, who);
    found.hardware = "a device is not expected to reach another's memory without peer access";
    found.fix = "allocate on the device that runs the task, or call aclrtDeviceEnablePeerAccess";
    add_creation(&found, block);
    report_finding(&found, "%s is in the memory of device %d, but this task runs on device %d",
                   view_phrase(use->view).text, block->device, who->device);
    return true;
}
