#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client.h"

#define FIRST_ROOM (64 << 10)
#define MOST_INPUT (4 << 20)
#define CLEAR_LINE "\r\x1b[K"

static volatile sig_atomic_t is_showing_progress;
static struct {
    char *bytes;
    size_t length;
    bool is_whole;
} taken;

static bool should_retry(int descriptor, short event) {
    return errno == EINTR || (errno == EAGAIN && poll(&(struct pollfd){descriptor, event, 0}, 1, -1));
}

void write_bytes(int descriptor, const char *bytes, size_t length) {
    struct sigaction ignore = {.sa_handler = SIG_IGN}, on_pipe, on_size;
    sigaction(SIGPIPE, &ignore, &on_pipe);
    sigaction(SIGXFSZ, &ignore, &on_size);
    while (length) {
        ssize_t written = write(descriptor, bytes, length);
        if (written > 0) bytes += written, length -= (size_t)written;
        else if (!written || !should_retry(descriptor, POLLOUT)) break;
    }
    sigaction(SIGPIPE, &on_pipe, NULL);
    sigaction(SIGXFSZ, &on_size, NULL);
}

void write_text(int descriptor, const char *text) {
    if (!text || !*text) return;
    if (descriptor == STDERR_FILENO) {
        const char *last_line = strrchr(text, '\r');
        is_showing_progress = last_line && !strchr(last_line, '\n') && strcmp(last_line, CLEAR_LINE);
    }
    write_bytes(descriptor, text, strlen(text));
}

void clear_progress(void) {
    if (is_showing_progress) write_text(STDERR_FILENO, CLEAR_LINE);
}

const char *take_input(size_t *length) {
    for (size_t room = 0; !taken.is_whole;) {
        if (taken.length == room) {
            room = room ? 2 * room : FIRST_ROOM;
            char *larger = room <= MOST_INPUT ? realloc(taken.bytes, room) : NULL;
            if (!larger) return NULL;
            taken.bytes = larger;
        }
        ssize_t got = read(STDIN_FILENO, taken.bytes + taken.length, room - taken.length);
        if (got < 0 && !should_retry(STDIN_FILENO, POLLIN)) return NULL;
        if (got > 0) taken.length += (size_t)got;
        taken.is_whole = !got;
    }
    *length = taken.length;
    return taken.bytes;
}

static _Noreturn void feed(int descriptor) {
    static char piece[FIRST_ROOM];
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    write_bytes(descriptor, taken.bytes, taken.length);
    /* A pipe without a reader is in error. */
    while (!taken.is_whole && !poll(&(struct pollfd){descriptor, 0, 0}, 1, 0)) {
        ssize_t got = read(STDIN_FILENO, piece, sizeof piece);
        if (got > 0) write_bytes(descriptor, piece, (size_t)got);
        else taken.is_whole = !got || !should_retry(STDIN_FILENO, POLLIN);
    }
    _exit(0);
}

void return_input(void) {
    int ends[2];
    if (!taken.length) return;
    pid_t feeder = pipe(ends) ? -1 : fork();
    if (feeder < 0) fail("standard input");
    if (feeder == 0) {
        close(ends[0]);
        feed(ends[1]);
    }
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
}

void fail(const char *what) {
    dprintf(STDERR_FILENO, "shellguard: error: %s: %s\n", what, strerror(errno));
    _exit(1);
}
