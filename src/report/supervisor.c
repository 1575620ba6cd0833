#include "report/supervisor.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    /* In /proc/PID/stat, counting from the field after the name. */
    PARENT_FIELD = 2,
    START_TIME_FIELD = 20,
};

typedef struct process {
    pid_t id;
    pid_t parent;
    unsigned long long start_time; /* tells it from others of that id, as in other containers */
} process;

static bool read_process(pid_t id, process *found)
{
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", id);
    const int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    const ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    *found = (process){.id = id};
    const char *field = strrchr(text, ')');
    for (int number = 1; field != NULL && (field = strchr(field + 1, ' ')) != NULL; number++) {
        if (number == PARENT_FIELD) {
            found->parent = (pid_t)strtol(field, NULL, 10);
        } else if (number == START_TIME_FIELD) {
            found->start_time = strtoull(field, NULL, 10);
            return true;
        }
    }
    return false;
}

/* Anyone may take a name in the abstract namespace, so the listener must be that very process. */
static int connect_to(const process *listener)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                                "aclshim/%d/%llu", listener->id, listener->start_time);
    const socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    const int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (line < 0) {
        return -1;
    }
    const struct timeval patience = {.tv_sec = 1};
    setsockopt(line, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    struct ucred peer = {0};
    socklen_t peer_size = sizeof peer;
    if (connect(line, (const struct sockaddr *)&address, size) == 0 &&
        getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
        peer.pid == listener->id) {
        return line;
    }
    close(line);
    return -1;
}

static int connect_to_nearest(void)
{
    int line = -1;
    process each = {.parent = getpid()};
    while (line < 0 && each.parent > 0 && read_process(each.parent, &each)) {
        line = connect_to(&each);
    }
    return line;
}

bool supervisor_exists(void)
{
    static bool asked;
    static bool exists;
    if (!asked) {
        const int line = connect_to_nearest();
        asked = true;
        exists = line >= 0;
        if (exists) {
            close(line);
        }
    }
    return exists;
}

bool supervisor_tell(const char *line)
{
    const int connection = connect_to_nearest();
    if (connection < 0) {
        return false;
    }
    const bool sent = send(connection, line, strlen(line), MSG_NOSIGNAL) == (ssize_t)strlen(line);
    close(connection);
    return sent;
}
