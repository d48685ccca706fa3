#include "measure/counters/listener.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct RlListener {
    int socket;
    struct sockaddr_un address;
    RlMarkerHandler *handle;
    void *data;
    GThread *thread;
};

RlListener *rl_listener_new(GError **error)
{
    RlListener *listener = g_new0(RlListener, 1);
    struct sockaddr *address = (struct sockaddr *)&listener->address;
    socklen_t bytes = sizeof listener->address;

    /* Given no name, the kernel picks an abstract one, so nothing is left behind. */
    listener->address.sun_family = AF_UNIX;
    listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->socket >= 0 && bind(listener->socket, address, sizeof(sa_family_t)) == 0 &&
        listen(listener->socket, SOMAXCONN) == 0 &&
        getsockname(listener->socket, address, &bytes) == 0)
        return listener;
    rl_fail(error, RL_ERROR_SYSTEM, "cannot open a socket for markers: %s", g_strerror(errno));
    rl_listener_free(listener);
    return NULL;
}

const char *rl_listener_address(const RlListener *listener)
{
    return listener->address.sun_path + 1;
}

/* Returns false if the message has not come yet. Otherwise closes the connection. */
static bool serve(const RlListener *listener, int connection)
{
    struct {
        RlMarkerHeader header;
        char name[RL_MAX_REGION_NAME_BYTES + 2];
    } message;
    struct ucred peer;
    ssize_t bytes =
        recv(connection, &message, sizeof message.header + sizeof message.name - 1, MSG_DONTWAIT);

    if (bytes < 0 && errno == EAGAIN)
        return false;
    if (bytes >= (ssize_t)sizeof message.header &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        (peer.uid == geteuid() || peer.uid == 0 || geteuid() == 0)) {
        RlMarker marker = {message.header.kind, peer.pid, message.header.thread, message.name};

        message.name[bytes - sizeof message.header] = '\0';
        uint8_t answer = listener->handle(&marker, listener->data);
        send(connection, &answer, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    close(connection);
    return true;
}

static void *answer_markers(void *data)
{
    const RlListener *listener = data;
    g_autoptr(GArray) watched = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    struct pollfd next = {listener->socket, POLLIN};

    g_array_append_val(watched, next);
    while (TEMP_FAILURE_RETRY(poll((struct pollfd *)watched->data, watched->len, -1)) > 0 &&
           !(g_array_index(watched, struct pollfd, 0).revents & POLLHUP)) {
        for (guint i = watched->len - 1; i > 0; i--) {
            const struct pollfd *waiting = &g_array_index(watched, struct pollfd, i);

            if (waiting->revents && serve(listener, waiting->fd))
                g_array_remove_index_fast(watched, i);
        }
        next.fd = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
        if (next.fd >= 0 && !serve(listener, next.fd))
            g_array_append_val(watched, next);
    }
    for (guint i = 1; i < watched->len; i++)
        close(g_array_index(watched, struct pollfd, i).fd);
    return NULL;
}

void rl_listener_start(RlListener *listener, RlMarkerHandler *handle, void *data)
{
    listener->handle = handle;
    listener->data = data;
    listener->thread = g_thread_new("markers", answer_markers, listener);
}

void rl_listener_free(RlListener *listener)
{
    if (!listener)
        return;
    if (listener->thread) {
        shutdown(listener->socket, SHUT_RDWR);
        g_thread_join(listener->thread);
    }
    if (listener->socket >= 0)
        close(listener->socket);
    g_free(listener);
}
