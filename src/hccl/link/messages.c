/* Greetings, goodbyes and notices, as UCX's active messages. */
#include "hccl/link/mesh.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

enum {
    HANDLER_ID = 0,
    MAX_NOTICES = 1024
};

typedef struct message {
    secret key;
    int32_t source, kind;
    char data[LINK_NOTICE_BYTES]; /* only as much is sent as is used */
} message;

typedef struct queued_notice {
    STAILQ_ENTRY(queued_notice) next;
    link_notice notice;
} queued_notice;

static bool pop_notice(link_mesh *mesh, link_notice *notice)
{
    queued_notice *oldest = STAILQ_FIRST(&mesh->notices);
    if (!oldest)
        return false;
    STAILQ_REMOVE_HEAD(&mesh->notices, next);
    mesh->notice_count--;
    if (notice)
        *notice = oldest->notice;
    free(oldest);
    return true;
}

static void push_notice(link_mesh *mesh, const message *heard, size_t bytes)
{
    queued_notice *entry = calloc(1, sizeof *entry);
    if (!entry)
        return;
    entry->notice.peer = heard->source;
    entry->notice.bytes = (uint32_t)bytes;
    memcpy(entry->notice.data, heard->data, bytes);
    STAILQ_INSERT_TAIL(&mesh->notices, entry, next);
    if (++mesh->notice_count > MAX_NOTICES)
        pop_notice(mesh, NULL);
    batches_wake(mesh);
}

static ucs_status_t on_message(void *context, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *how)
{
    (void)header;
    (void)header_bytes;
    link_mesh *mesh = context;
    message heard;
    if (how->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV || bytes < offsetof(message, data) ||
        bytes > sizeof heard)
        return UCS_OK;
    memcpy(&heard, data, bytes);
    bytes -= offsetof(message, data);
    if (memcmp(&heard.key, &mesh->key, sizeof heard.key) != 0 || heard.source < 0 ||
        heard.source >= mesh->ranks || heard.source == mesh->rank)
        return UCS_OK;

    mesh_peer *peer = &mesh->peers[heard.source];
    if (heard.kind == HELLO) {
        peer->has_greeted = true;
    } else if (heard.kind == GOODBYE && bytes == sizeof peer->calls && peer->state == LINK_ALIVE) {
        memcpy(&peer->calls, heard.data, bytes);
        peer->state = LINK_FINISHED;
        mesh->is_unsettled = true;
    } else if (heard.kind == GOODBYE_HEARD) {
        peer->has_heard_goodbye = true;
    } else if (heard.kind == CUT && bytes == sizeof mesh->first_dead) {
        int32_t cause;
        memcpy(&cause, heard.data, bytes);
        if (cause >= 0 && cause < mesh->ranks && cause != mesh->rank)
            mesh_lose(mesh, &mesh->peers[cause]);
        mesh_lose(mesh, peer);
    } else if (heard.kind == NOTICE) {
        push_notice(mesh, &heard, bytes);
    }
    pthread_cond_broadcast(&mesh->changed);
    return UCS_OK;
}

bool messages_listen(link_mesh *mesh)
{
    ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                    UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                    UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                      .id = HANDLER_ID,
                                      .cb = on_message,
                                      .arg = mesh};
    return ucx.ucp_worker_set_am_recv_handler(mesh->worker.handle, &handler) == UCS_OK;
}

static void on_sent(void *request, ucs_status_t status, void *sent)
{
    (void)status;
    free(sent);
    ucx.ucp_request_free(request);
}

void message_send(link_mesh *mesh, const mesh_peer *peer, message_kind kind, const void *data,
                  size_t bytes)
{
    message *sent = peer->endpoint && bytes <= sizeof sent->data ? malloc(sizeof *sent) : NULL;
    if (!sent)
        return;
    sent->key = mesh->key;
    sent->source = mesh->rank;
    sent->kind = kind;
    if (bytes)
        memcpy(sent->data, data, bytes);
    ucp_request_param_t how = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                               UCP_OP_ATTR_FIELD_USER_DATA |
                                               UCP_OP_ATTR_FIELD_FLAGS,
                               .flags = UCP_AM_SEND_FLAG_EAGER,
                               .cb.send = on_sent,
                               .user_data = sent};
    void *request = ucx.ucp_am_send_nbx(peer->endpoint, HANDLER_ID, NULL, 0, sent,
                                        offsetof(message, data) + bytes, &how);
    if (!UCS_PTR_IS_PTR(request))
        free(sent);
}

void messages_discard(link_mesh *mesh)
{
    while (pop_notice(mesh, NULL))
        continue;
}

void link_notify(link_mesh *mesh, int32_t peer, const void *data, size_t bytes)
{
    pthread_mutex_lock(&mesh->mutex);
    if (mesh->peers[peer].state == LINK_ALIVE)
        message_send(mesh, &mesh->peers[peer], NOTICE, data, bytes);
    eventfd_write(mesh->doorbell, 1);
    pthread_mutex_unlock(&mesh->mutex);
}

bool link_take_notice(link_mesh *mesh, link_notice *notice)
{
    pthread_mutex_lock(&mesh->mutex);
    bool found = pop_notice(mesh, notice);
    pthread_mutex_unlock(&mesh->mutex);
    return found;
}
