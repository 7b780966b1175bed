/* Finds the resident process as system/paths.py and wire/transport.py do, and describes this process to it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../wire.h"
#include "client.h"

#define SEND_MILLISECONDS 3000

static char store[PATH_MAX], cwd[PATH_MAX];

static bool is_false(const char *variable) { return !strcmp(getenv(variable) ?: "", "false"); }

static const char *in_store(const char *name) {
    static char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", store, name);
    return path;
}

/* A store on a network filesystem may be another host's, and then holds ours. */
static bool keep_to_this_host(void) {
    FILE *file = fopen(in_store("host"), "re");
    if (!file) return true;
    char owner[256] = "", ours[256] = "";
    bool is_foreign = fscanf(file, "%255s", owner) == 1 && !gethostname(ours, sizeof ours) && strcmp(owner, ours);
    fclose(file);
    size_t length = strlen(store);
    return !is_foreign || snprintf(store + length, PATH_MAX - length, "/hosts/%s", ours) < (int)(PATH_MAX - length);
}

/* A wrong guess does no harm, since a resident process declines the callers of another store. */
static bool find_store(void) {
    const char *base = getenv("SHELLGUARD_HOME"), *rest = "";
    if (!base || !*base) {
        base = getenv("XDG_DATA_HOME"), rest = "/shellguard";
        if (!base || *base != '/') base = getenv("HOME"), rest = "/.local/share/shellguard";
    }
    char path[PATH_MAX];
    return base && *base == '/' && snprintf(path, sizeof path, "%s%s", base, rest) < PATH_MAX && realpath(path, store);
}

static bool is_private(const char *folder) {
    struct stat info;
    return !lstat(folder, &info) && S_ISDIR(info.st_mode) && info.st_uid == geteuid() && !(info.st_mode & 077);
}

int find_resident(void) {
    if (is_false("SHELLGUARD_NATIVE") || is_false("SHELLGUARD_RESIDENT")) return -1;
    /* The socket would take the number of a closed stream. */
    for (int stream = 0; stream < 3; stream++)
        if (fcntl(stream, F_GETFD) < 0) return -1;
    /* A command may remove its folder, so the first answer is kept. */
    if (!*cwd && !getcwd(cwd, sizeof cwd)) return -1;
    if (!find_store() || !keep_to_this_host() || !is_private(in_store("run"))) return -1;
    /* This succeeds only under --deep (system/traced.py). */
    if (!rmdir(in_store("format/traced"))) return -1;
    return wire_connect(in_store("run/socket"));
}

void remove_socket(void) { unlink(in_store("run/socket")); }

static int by_number(const void *one, const void *other) {
    return (*(const gid_t *)one > *(const gid_t *)other) - (*(const gid_t *)one < *(const gid_t *)other);
}

static void add_view(FILE *message) {
    static const char *const namespaces[] = {"/proc/self/ns/mnt", "/proc/self/ns/pid", "/proc/self/ns/user"};
    static gid_t groups[1 << 16];
    struct stat info = {0};
    stat("/", &info);
    fprintf(message, "view=%llu %llu %u", (unsigned long long)info.st_dev, (unsigned long long)info.st_ino, getegid());
    int count = getgroups(sizeof groups / sizeof *groups, groups);
    if (count > 0) qsort(groups, (size_t)count, sizeof *groups, by_number);
    for (int index = 0; index < count; index++) fprintf(message, " %u", groups[index]);
    for (int index = 0; index < 3; index++)
        if (!stat(namespaces[index], &info)) fprintf(message, " %llu", (unsigned long long)info.st_ino);
    fputc('\0', message);
}

static void add(FILE *message, const char *key, const char *value) { fprintf(message, "%s=%s%c", key, value, '\0'); }

static void add_number(FILE *message, const char *key, int value) { fprintf(message, "%s=%d%c", key, value, '\0'); }

struct draft {
    FILE *file;
    char *bytes;
    size_t length;
};

static FILE *start(struct draft *draft) { return draft->file = open_memstream(&draft->bytes, &draft->length); }

static bool end_and_send(struct draft *draft, int connection) {
    fputc('\0', draft->file);
    bool is_sound = !ferror(draft->file);
    is_sound &= !fclose(draft->file);
    for (size_t done = 0; is_sound && done < draft->length;) {
        ssize_t sent = send(connection, draft->bytes + done, draft->length - done, MSG_NOSIGNAL);
        if (sent >= 0) done += (size_t)sent;
        else is_sound = errno == EAGAIN && poll(&(struct pollfd){connection, POLLOUT, 0}, 1, SEND_MILLISECONDS);
    }
    free(draft->bytes);
    return is_sound;
}

bool send_call(int connection, struct call call, const char *token, size_t *length) {
    struct draft draft;
    FILE *message = start(&draft);
    if (!message) return false;
    add(message, "op", "enter");
    add(message, "version", "2");
    add(message, "build", STAMP);
    add_view(message);
    add(message, "entrance", call.entrance);
    add(message, "token", token);
    add(message, "cwd", cwd);
    add_number(message, "pid", getpid());
    add_number(message, "parent", getppid());
    add_number(message, "terminal", isatty(STDERR_FILENO));
    struct winsize size;
    if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size)) {
        add_number(message, "columns", size.ws_col);
        if (isatty(STDIN_FILENO)) add_number(message, "rows", size.ws_row);
    }
    for (char **word = call.words; *word; word++) add(message, "words", *word);
    for (char **entry = environ; *entry; entry++)
        if (**entry != '=' && strchr(*entry, '=')) add(message, "env", *entry);
    bool is_sent = end_and_send(&draft, connection);
    *length = draft.length;
    return is_sent;
}

/* A value cannot hold a NUL, so each one starts another field. */
bool send_input(int connection, const char *input, size_t length) {
    struct draft draft;
    FILE *message = start(&draft);
    if (!message) return false;
    for (size_t at = 0, piece; at <= length; at += piece + 1) {
        piece = strnlen(input + at, length - at);
        fputs("input=", message);
        fwrite(input + at, 1, piece, message);
        fputc('\0', message);
    }
    return end_and_send(&draft, connection);
}
