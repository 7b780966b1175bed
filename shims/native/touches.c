/* Reports what a call is about to do, on a connection of its own, and waits for the answer. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "kernel.h"
#include "preload.h"
#include "wire.h"

/* The pulse rises twice a second, so this much silence means that shellguard is wedged. */
enum { SILENCE_SECONDS = 5, REPLY_SIZE = 128 };

static const char *const VERBS[] = {
    [CREATE] = "create", [MADE] = "made",     [WRITE] = "write",       [PUT] = "put",
    [APPEND] = "append", [UNLINK] = "unlink", [METADATA] = "metadata",
};

bool is_reporting(void) {
    attach();
    if (!board_is_open() || __atomic_load_n(&self.pauses, __ATOMIC_RELAXED) > 0) return false;
    if (self.is_confined) board_lose_sight();
    return !self.is_confined;
}

static bool ask(const struct field *fields, size_t count, char reply[REPLY_SIZE]) {
    int connection = board_is_stalled() ? -ETIMEDOUT : wire_connect(self.address);
    if (connection < 0) return false;
    int error = wire_send(connection, fields, count) ?: -ETIMEDOUT;
    while (error == -ETIMEDOUT && !board_is_stalled()) {
        unsigned pulse = board_pulse();
        error = wire_receive(connection, reply, REPLY_SIZE, SILENCE_SECONDS);
        if (error == -ETIMEDOUT && pulse == board_pulse()) board_give_up(pulse);
    }
    kernel(close, connection);
    return error >= 0;
}

static bool is_allowed(const char *reply) {
    int refusal = (int)wire_number(reply, "errno");
    if (refusal) errno = refusal;
    return !refusal;
}

/* `at_risk` is what the call destroys, to be named on the board if nobody answers. */
static bool report(const char *verb, char *path, const char *to, const char *flags, const struct place *at_risk) {
    const struct field fields[] = {{"op", "touch"}, {"verb", verb}, {"path", path}, {"to", to}, {"flags", flags}};
    char reply[REPLY_SIZE];
    if (!ask(fields, sizeof fields / sizeof *fields, reply)) {
        board_lose_sight();
        if (at_risk && at_risk->type && at_risk->type != S_IFDIR) board_note("missed", at_risk->path);
        return true;
    }
    size_t length = strlen(path), tree = wire_number(reply, "tree");
    if (tree && tree <= length) board_settle(path, tree, SETTLED_TREE);
    if (wire_number(reply, "settled")) board_settle(path, length, SETTLED_PATH);
    if (wire_number(reply, "open")) board_open_folder_of(path);
    return is_allowed(reply);
}

static bool is_located(struct operand operand, struct place *place) {
    int error = locate(operand, place);
    if (error && error != -ENOENT) board_lose_sight();
    return !error;
}

static bool would_change(enum verb verb, mode_t type) {
    switch (verb) {
    case CREATE: return !type;
    case WRITE: return type == S_IFREG;
    case PUT:
    case APPEND: return !type || type == S_IFREG;
    default: return type;
    }
}

bool may(enum verb verb, struct operand operand) {
    struct place place;
    if (!is_reporting() || !look_at(operand, &place) || !would_change(verb, place.type)) return true;
    bool destroys = verb == WRITE || verb == PUT || verb == UNLINK;
    if ((destroys && place.type && board_take_offer(&place)) || !is_located(operand, &place)) return true;
    /* A change in place shows under the file's other names, which may not be settled. */
    if (board_look_up(place.path) && (verb == UNLINK || !place.has_other_names)) return true;
    if ((verb == MADE || !place.type) && board_tell_made(place.path)) return true;
    return report(VERBS[verb], place.path, NULL, NULL, destroys ? &place : NULL);
}

bool may_open(int folder, const char *name, int flags) {
    bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC, creates = flags & O_CREAT;
    /* O_TMPFILE includes O_DIRECTORY, and its file has no name until it is linked. */
    if (!(writes || creates) || flags & (O_PATH | O_DIRECTORY) || !name) return true;
    struct operand operand = {folder, name, !(flags & O_NOFOLLOW)};
    if (creates && flags & O_EXCL) return may(CREATE, (struct operand){folder, name, false});
    if (!writes) return may(CREATE, operand);
    if (!creates) return may(WRITE, operand);
    return may((flags & (O_APPEND | O_TRUNC)) == O_APPEND ? APPEND : PUT, operand);
}

/* A folder takes its contents along. */
static bool is_settled(const struct place *place, bool is_folder) {
    return board_look_up(place->path) >= (is_folder ? SETTLED_TREE : SETTLED_PATH);
}

bool may_rename(struct operand old, struct operand new, unsigned flags) {
    struct place from, to;
    if (!is_reporting() || !old.name || !new.name || !look_at(old, &from) || !from.type) return true;
    if (!look_at(new, &to) || !is_located(old, &from) || !is_located(new, &to)) return true;
    bool is_folder = from.type == S_IFDIR || to.type == S_IFDIR;
    if (is_settled(&from, is_folder) && is_settled(&to, is_folder)) return true;
    const char digit[] = {(char)('0' + (flags & 7)), '\0'};
    return report("rename", from.path, to.path, digit, &to);
}

bool may_link(struct operand old, struct operand new) {
    struct place from, to;
    if (!is_reporting() || !new.name || !look_at(new, &to) || to.type || !is_located(new, &to)) return true;
    if (!look_at(old, &from)) return report(VERBS[CREATE], to.path, NULL, NULL, NULL);
    if (!from.type || !is_located(old, &from)) return true;
    return (is_settled(&from, false) && is_settled(&to, false)) || report("link", from.path, to.path, NULL, NULL);
}

bool may_reach(const char *key, const char *ip, const char *path) {
    const struct field fields[] = {{"op", "connect"}, {"key", key}, {"ip", ip}, {"path", path}};
    char reply[REPLY_SIZE];
    if (!ask(fields, sizeof fields / sizeof *fields, reply)) return true;
    if (wire_number(reply, "settled")) board_settle(key, strlen(key), SETTLED_PATH);
    return is_allowed(reply);
}
