/* One request, the messages that come while it is worked on, and its reply. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "../kernel.h"
#include "../wire.h"
#include "client.h"

#define SILENCE_SECONDS 3
/* A hook may have been given little time. It asks for its input before it does anything, and so at once. */
#define HOOK_MILLISECONDS 400
#define LEAST_ROOM (1 << 20)

static int connection = -1;
static bool is_for_shell, may_have_begun;
static char token[25];
static long asked_at;

static long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool make_token(void) {
    unsigned char bytes[sizeof token / 2] = {0};
    if (kernel(getrandom, bytes, sizeof bytes) != sizeof bytes) return false;
    for (size_t index = 0; index < sizeof bytes; index++) sprintf(token + 2 * index, "%02x", bytes[index]);
    return true;
}

/* The resident process takes back what it has begun. A shell would drop its hook too if this died of the signal. */
static void on_interrupt(int number) {
    static const char message[] = "interrupted=1\0";
    send(connection, message, sizeof message, MSG_NOSIGNAL);
    clear_progress();
    if (is_for_shell) _exit(128 + number);
    raise(number);
}

static const char *after_message(const char *message) {
    while (*message) message += strlen(message) + 1;
    return message + 1;
}

static bool heed(const char *message) {
    size_t length;
    write_text(STDERR_FILENO, wire_value(message, "err"));
    if (wire_value(message, "claim")) return may_have_begun = send_input(connection, "", 0);
    if (!wire_value(message, "read")) return true;
    const char *input = take_input(&length);
    may_have_begun = input;
    return input && send_input(connection, input, length);
}

static const char *await_reply(char *received, size_t room) {
    for (;;) {
        long length = wire_receive(connection, received, room, SILENCE_SECONDS);
        /* Without its socket a wedged process is out of everybody's way, and exits if it ever wakes. */
        if (length == -ETIMEDOUT) remove_socket();
        if (length < 0) return NULL;
        for (const char *message = received; message < received + length; message = after_message(message)) {
            if (!wire_value(message, "progress")) return message;
            if (!heed(message)) return NULL;
        }
    }
}

bool is_command(struct call call, const char *name) {
    return !strcmp(call.entrance, "program") && call.words[3] && !strcmp(call.words[3], name);
}

static bool has_own_limit(struct call call) {
    for (char **word = call.words; *word; word++)
        if (!strncmp(*word, "--timeout", strlen("--timeout"))) return true;
    return false;
}

static const char *converse(struct call call, bool is_hook) {
    size_t length;
    asked_at = milliseconds();
    if (!make_token() || !send_call(connection, call, token, &length)) return NULL;
    if (is_hook && has_own_limit(call) && poll(&(struct pollfd){connection, POLLIN, 0}, 1, HOOK_MILLISECONDS) <= 0)
        return NULL;
    may_have_begun = !is_hook && !is_command(call, "undo");
    /* A reply repeats the words and the environment, and the words again in a hint. */
    size_t room = LEAST_ROOM + 8 * length;
    char *received = malloc(room);
    const char *reply = received ? await_reply(received, room) : NULL;
    if (!reply || wire_value(reply, "ok")) return reply;
    may_have_begun = false;
    return NULL;
}

const char *exchange(struct call call) {
    if ((connection = find_resident()) < 0) return NULL;
    bool is_hook = is_command(call, "hook");
    is_for_shell = !strcmp(call.entrance, "line");
    struct sigaction given, ours = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_NODEFER};
    sigaction(SIGINT, NULL, &given);
    if (given.sa_handler == SIG_DFL && !is_hook) sigaction(SIGINT, &ours, NULL);
    const char *reply = converse(call, is_hook);
    sigaction(SIGINT, &given, NULL);
    close(connection);
    return reply;
}

void note_handover(void) {
    char note[64];
    if (!asked_at) return;
    snprintf(note, sizeof note, "%ld:%s", milliseconds() - asked_at, may_have_begun ? token : "");
    setenv("SHELLGUARD_HANDED", note, true);
}

char **values_of(const char *message, const char *key) {
    size_t count = 0;
    for (const char *value = message; (value = wire_value(value, key)); value += strlen(value) + 1) count++;
    char **values = calloc(count + 3, sizeof *values);
    if (!values) fail("the reply");
    char **next = ++values;
    for (const char *value = message; (value = wire_value(value, key)); value += strlen(value) + 1)
        *next++ = (char *)value;
    return values;
}
