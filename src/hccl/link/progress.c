/* UCX moves bytes only while it is called. Callers do that themselves while answers are prompt;
 * otherwise a thread of the mesh does, and sleeps between events. */
#include "base/thread_start.h"
#include "hccl/link/mesh.h"

#include <poll.h>
#include <sys/eventfd.h>

/* While callers make progress, the thread only looks in this often: each message would wake it. */
enum {
    STAND_BACK_MILLISECONDS = 5
};

static bool step(link_mesh *mesh)
{
    bool moved = ucx.ucp_worker_progress(mesh->worker.handle) != 0;
    if (!mesh->is_unsettled)
        return moved;
    mesh_settle(mesh);
    return true;
}

bool progress_make(link_mesh *mesh)
{
    mesh->was_driven = true;
    return mesh->worker.handle && step(mesh);
}

void progress_hand_over(link_mesh *mesh)
{
    mesh->sleepers++;
    /* Also if it is watching, since whatever was posted meanwhile has disarmed the worker. */
    eventfd_write(mesh->doorbell, 1);
}

static void *run(void *argument)
{
    link_mesh *mesh = argument;
    pthread_mutex_lock(&mesh->mutex);
    while (!mesh->is_stopping) {
        bool stands_back = mesh->was_driven && !mesh->sleepers;
        mesh->was_driven = false;
        int timeout = STAND_BACK_MILLISECONDS;
        if (!stands_back)
            timeout = step(mesh) || ucx.ucp_worker_arm(mesh->worker.handle) != UCS_OK ? 0 : -1;
        struct pollfd watched[] = {{.fd = mesh->doorbell, .events = POLLIN},
                                   {.fd = mesh->worker.events, .events = POLLIN}};
        pthread_mutex_unlock(&mesh->mutex);
        eventfd_t rings;
        if (poll(watched, stands_back ? 1 : 2, timeout) > 0 && watched[0].revents)
            eventfd_read(mesh->doorbell, &rings);
        pthread_mutex_lock(&mesh->mutex);
    }
    mesh->has_thread = false;
    pthread_cond_broadcast(&mesh->changed);
    pthread_mutex_unlock(&mesh->mutex);
    return NULL;
}

bool progress_start(link_mesh *mesh)
{
    mesh->has_thread = thread_start(run, mesh);
    return mesh->has_thread;
}

void progress_stop(link_mesh *mesh)
{
    mesh->is_stopping = true;
    eventfd_write(mesh->doorbell, 1);
    while (mesh->has_thread)
        pthread_cond_wait(&mesh->changed, &mesh->mutex);
}
