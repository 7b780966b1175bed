#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>

#include "kernel.h"

void descriptor_path(char path[DESCRIPTOR_PATH_SIZE], int descriptor) {
    /* /proc/self has no descriptors once the main thread has ended. */
    static const char folder[] = "/proc/thread-self/fd/";
    char digits[12], *first = digits + sizeof digits;
    unsigned rest = (unsigned)descriptor;
    *--first = '\0';
    do *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    memcpy(path, folder, sizeof folder - 1);
    memcpy(path + sizeof folder - 1, first, (size_t)(digits + sizeof digits - first));
}

static int connect_to(const struct sockaddr_un *address) {
    int connection = (int)kernel(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0) return connection;
    int error = (int)kernel(connect, connection, address, sizeof *address);
    if (error) kernel(close, connection);
    return error ? error : connection;
}

int wire_connect(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length < sizeof address.sun_path) {
        memcpy(address.sun_path, path, length);
        return connect_to(&address);
    }
    int handle = (int)kernel(openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
    if (handle < 0) return handle;
    descriptor_path(address.sun_path, handle);
    int connection = connect_to(&address);
    kernel(close, handle);
    return connection;
}

int wire_send(int connection, const struct field *fields, size_t count) {
    struct iovec pieces[3 * count + 1], *next = pieces;
    for (const struct field *field = fields; field < fields + count; field++) {
        if (!field->value) continue;
        *next++ = (struct iovec){(void *)field->key, strlen(field->key)};
        *next++ = (struct iovec){"=", 1};
        *next++ = (struct iovec){(void *)field->value, strlen(field->value) + 1};
    }
    *next++ = (struct iovec){"", 1};
    long length = 0;
    for (struct iovec *piece = pieces; piece < next; piece++) length += (long)piece->iov_len;
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = (unsigned)(next - pieces)};
    long sent = kernel(sendmsg, connection, &message, MSG_NOSIGNAL);
    return sent < 0 ? (int)sent : sent == length ? 0 : -EMSGSIZE;
}

int wire_receive(int connection, char *message, size_t room, int seconds) {
    /* The kernel counts this down, so a stream of signals does not make the wait endless. */
    struct timespec patience = {.tv_sec = seconds};
    struct pollfd wanted = {.fd = connection, .events = POLLIN};
    size_t length = 0;
    while (length < 2 || message[length - 1] || message[length - 2]) {
        long result = kernel(ppoll, &wanted, 1, &patience);
        if (result == 0) return length ? -EPROTO : -ETIMEDOUT;
        if (result > 0) result = kernel(recvfrom, connection, message + length, room - length);
        if (result == -EINTR || result == -EAGAIN) continue;
        if (result <= 0) return result ? (int)result : -EPROTO;
        length += (size_t)result;
    }
    return (int)length;
}

const char *wire_value(const char *message, const char *key) {
    size_t length = strlen(key);
    while (*message && (strncmp(message, key, length) || message[length] != '=')) message += strlen(message) + 1;
    return *message ? message + length + 1 : NULL;
}

unsigned long wire_number(const char *message, const char *key) {
    unsigned long number = 0;
    for (const char *digit = wire_value(message, key) ?: ""; *digit >= '0' && *digit <= '9'; digit++)
        number = 10 * number + (unsigned)(*digit - '0');
    return number;
}
