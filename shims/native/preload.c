#include "preload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"

struct process self;

extern struct next __start_next_functions[] __attribute__((visibility("hidden")));
extern struct next __stop_next_functions[] __attribute__((visibility("hidden")));

void *find_next(struct next *next) {
    int error = errno;
    void *function = dlsym(RTLD_NEXT, next->name);
    if (function) next->function = function;
    else dlerror();
    errno = error;
    return function;
}

/* Whether a program makes system calls of its own is for shellguard to judge, from its file. */
static __attribute__((noinline)) void note_program(void) {
    char path[PATH_MAX];
    long length = kernel(readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    if (length <= 0) return;
    path[length] = '\0';
    board_note("ran", path);
}

/* An agent's shell has a symlink for an address, which leads to its newest tool call. This process and its children
 * stay with the call that it leads to now, or with none. */
static void follow_alias(void) {
    static char entry[sizeof ADDRESS_VARIABLE + PATH_MAX] = ADDRESS_VARIABLE "=";
    char *target = entry + sizeof ADDRESS_VARIABLE;
    if (kernel(readlinkat, AT_FDCWD, self.address, target, PATH_MAX - 1) == -EINVAL) return;
    strcpy(self.address, target);
    for (char **old = environ; *old; old++)
        if (!strncmp(*old, entry, sizeof ADDRESS_VARIABLE)) *old = entry;
}

void attach(void) {
    static bool has_started;
    if (__atomic_load_n(&has_started, __ATOMIC_RELAXED) || !environ) return;
    if (__atomic_exchange_n(&has_started, true, __ATOMIC_RELAXED)) return;
    Dl_info library;
    if (!dladdr(&self, &library)) return;
    self.library = library.dli_fname;
    /* A copy, because a program may clear its environment or write its title over it. */
    const char *address = value_of(environ, CARRIED_VARIABLE) ?: value_of(environ, ADDRESS_VARIABLE);
    if (address && strlen(address) < sizeof self.address) {
        strcpy(self.address, address);
        follow_alias();
        if (*self.address) board_map();
    }
    hide_carried();
    if (board_is_open()) note_program();
}

/* dlsym is not safe in a signal handler, and wipes a pending dlerror, so every function is found now. */
__attribute__((constructor)) static void start(void) {
    attach();
    for (struct next *next = __start_next_functions; next < __stop_next_functions; next++) find_next(next);
}

/* shellguard brackets its own work by removing STORE/format/pause and STORE/format/resume, which cannot exist. */
void notice_pause(const char *path) {
    const char *name = strrchr(path, '/');
    size_t tail = strlen("/format");
    if (!name || (size_t)(name - path) < tail || strncmp(name - tail, "/format", tail)) return;
    if (strncmp(self.address, path, (size_t)(name - path) - tail + 1)) return;
    __atomic_add_fetch(&self.pauses, !strcmp(name, "/pause") - !strcmp(name, "/resume"), __ATOMIC_RELAXED);
}

/* Without this, a program built with AddressSanitizer refuses to start below any preloaded library. */
EXPORTED const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
