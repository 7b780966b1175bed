/* Holds a connection to an address of this machine until shellguard has saved whatever is behind it. */
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "kernel.h"
#include "preload.h"

static bool is_stream(int socket) {
    int type = 0;
    socklen_t length = sizeof type;
    kernel(getsockopt, socket, SOL_SOCKET, SO_TYPE, &type, &length);
    return type == SOCK_STREAM;
}

static bool is_loopback(const unsigned char *ip, size_t length) {
    static const unsigned char zeros[15];
    if (length == 16 && !memcmp(ip, zeros, 15)) return ip[15] <= 1;
    if (length == 16 && (memcmp(ip, zeros, 10) || ip[10] != 255 || ip[11] != 255)) return false;
    return ip[length - 4] == 127 || !memcmp(ip + length - 4, zeros, 4);
}

static char *in_hex(char *text, const void *data, size_t length) {
    for (const unsigned char *byte = data; length--; byte++) {
        *text++ = "0123456789abcdef"[*byte >> 4];
        *text++ = "0123456789abcdef"[*byte & 15];
    }
    *text = '\0';
    return text;
}

/* An address as it is reported, and the name under which the board settles it. */
struct endpoint {
    char ip[33], key[24];
    struct place place;
};

/* False for an address on another machine, and for a socket that has no file. */
static bool read_endpoint(const struct sockaddr *address, socklen_t length, struct endpoint *end) {
    const struct sockaddr_in *old = (const void *)address;
    const struct sockaddr_in6 *new = (const void *)address;
    char path[sizeof(struct sockaddr_un)] = "";
    if (length < 3) return false;
    if (address->sa_family == AF_UNIX && length <= sizeof path) {
        memcpy(path, address->sa_data, length - 2);
        struct operand operand = {AT_FDCWD, path, true};
        if (!*path || !look_at(operand, &end->place) || end->place.type != S_IFSOCK) return false;
        *end->ip = '\0';
        in_hex(stpcpy(end->key, "s"), &end->place.identity, sizeof end->place.identity);
        return !locate(operand, &end->place);
    }
    bool is_old = address->sa_family == AF_INET && length >= sizeof *old;
    if (!is_old && (address->sa_family != AF_INET6 || length < offsetof(struct sockaddr_in6, sin6_scope_id))) return false;
    const void *ip = is_old ? (const void *)&old->sin_addr : &new->sin6_addr;
    in_hex(end->ip, ip, is_old ? 4 : 16);
    in_hex(end->key, &old->sin_port, sizeof old->sin_port);
    return is_loopback(ip, is_old ? 4 : 16);
}

static __attribute__((noinline)) bool may_connect(int socket, const struct sockaddr *address, socklen_t length) {
    struct endpoint end;
    if (!read_endpoint(address, length, &end) || board_look_up(end.key) || !is_stream(socket)) return true;
    return may_reach(end.key, *end.ip ? end.ip : NULL, *end.ip ? NULL : end.place.path);
}

/* The hook has a name of its own in C, because the C libraries disagree on how the address is declared. */
EXPORTED int hooked_connect(int socket, const struct sockaddr *address, socklen_t length) __asm__("connect");
int hooked_connect(int socket, const struct sockaddr *address, socklen_t length) {
    if (address && is_reporting() && !may_connect(socket, address, length)) return -1;
    return REAL(-1, connect, socket, address, length);
}

/* A server that the command itself has started holds nothing from before it. */
EXPORTED int listen(int socket, int backlog) {
    int result = REAL(-1, listen, socket, backlog);
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    struct endpoint end;
    if (!result && is_reporting() && !kernel(getsockname, socket, &address, &length) &&
        read_endpoint((struct sockaddr *)&address, length, &end))
        board_settle(end.key, strlen(end.key), SETTLED_PATH);
    return result;
}
