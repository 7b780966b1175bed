/* A shim costs a shell's start. It has nothing to add to a call whose arguments name no file, or only settled ones,
 * and those are most calls of a configure script. So the real program is started in its place. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel.h"
#include "preload.h"

/* In the first lines of each shim whose only job is to save what its arguments name. */
#define MARK "\n# the preload library may pass it by\n"

static bool has_mark(const char *shim) {
    char start[128] = "";
    int file = (int)kernel(openat, AT_FDCWD, shim, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    kernel(read, file, start, sizeof start - 1);
    kernel(close, file);
    return strstr(start, MARK);
}

/* What follows STORE/shims/ in the path, if it starts so. The address is STORE/run/touches/TOKEN. */
static const char *shim_name(const char *path, size_t *folder_length) {
    const char *token = strrchr(self.address, '/');
    size_t tail = strlen("run/touches");
    if (!token || (size_t)(token - self.address) < tail) return NULL;
    size_t store = (size_t)(token - self.address) - tail;
    if (strncmp(path, self.address, store) || strncmp(path + store, "shims/", strlen("shims/"))) return NULL;
    *folder_length = store + strlen("shims");
    return path + *folder_length + strspn(path + *folder_length, "/");
}

static bool is_settled_or_absent(const char *argument) {
    struct operand operand = {AT_FDCWD, argument, false};
    struct place place;
    if (!look_at(operand, &place) || !place.type) return true;
    return place.type != S_IFLNK && !locate(operand, &place) && board_look_up(place.path);
}

/* Anything but the system's own program could be a wrapper that searches PATH again, and comes back here. */
static bool find_real(const char *search, const char *shim, size_t folder_length, const char *name, char *real) {
    for (size_t length; search && *search; search += length + (search[length] == ':')) {
        length = strcspn(search, ":");
        if (length >= folder_length && length <= folder_length + 1 && !strncmp(search, shim, folder_length)) continue;
        if (!length || length + 1 + strlen(name) >= REAL_PATH_SIZE) return false;
        strcpy(stpcpy((char *)memcpy(real, search, length) + length, "/"), name);
        if (kernel(faccessat, AT_FDCWD, real, X_OK)) continue;
        return !strncmp(real, "/usr/bin/", strlen("/usr/bin/")) || !strncmp(real, "/bin/", strlen("/bin/"));
    }
    return false;
}

const char *past_the_shim(const char *path, char *const *words, char *const *environment, char real[REAL_PATH_SIZE]) {
    size_t folder_length;
    if (!words || !is_reporting() || kernel(faccessat, AT_FDCWD, path, X_OK)) return path;
    const char *name = shim_name(path, &folder_length);
    if (!name || !has_mark(path)) return path;
    for (char *const *word = words; *word; word++)
        if (word > words && !is_settled_or_absent(*word)) return path;
    return find_real(value_of(environment, "PATH"), path, folder_length, name, real) ? real : path;
}
