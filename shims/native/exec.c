/* The C library's functions that start programs. The new environment lies on the stack, as vfork requires. */
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload.h"

#define FILE_AT(folder, name) welcome_of((struct operand){folder, name, true})

/* For a hook whose `path` may be a shim's. */
#define FILE_PAST_THE_SHIM FILE_AT(AT_FDCWD, path = past_the_shim(path, words, environment, real))

/* Defines `name`, which calls the real one with `environment` adjusted for a program that gives this welcome. */
#define START_HOOK(failure, name, parameters, welcome, ...)                \
    EXPORTED int name parameters {                                         \
        __attribute__((unused)) char real[REAL_PATH_SIZE];                 \
        enum adjustment adjustment = adjustment_for(environment, welcome); \
        char *room[room_to_adjust(environment, adjustment)];               \
        environment = adjust(environment, adjustment, room);               \
        return REAL(failure, name, __VA_ARGS__);                           \
    }

START_HOOK(-1, execve, (const char *path, char *const words[], char *const environment[]), FILE_PAST_THE_SHIM,
           path, words, environment)
START_HOOK(-1, execvpe, (const char *name, char *const words[], char *const environment[]), welcome_on_path(name),
           name, words, environment)
START_HOOK(-1, fexecve, (int file, char *const words[], char *const environment[]), FILE_AT(file, NULL),
           file, words, environment)
START_HOOK(-1, execveat, (int folder, const char *path, char *const words[], char *const environment[], int flags),
           welcome_of(by_flags(folder, path, true, flags)), folder, path, words, environment, flags)

#define SPAWN_HOOK(name, welcome)                                                                     \
    START_HOOK(ENOSYS, name,                                                                          \
               (pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,            \
                const posix_spawnattr_t *attributes, char *const words[], char *const environment[]), \
               welcome, child, path, actions, attributes, words, environment)

SPAWN_HOOK(posix_spawn, FILE_PAST_THE_SHIM)
SPAWN_HOOK(posix_spawnp, welcome_on_path(path))

EXPORTED int execv(const char *path, char *const words[]) { return execve(path, words, environ); }
EXPORTED int execvp(const char *name, char *const words[]) { return execvpe(name, words, environ); }

#define LIST_HOOK(name, start, has_environment)                                              \
    EXPORTED int name(const char *path, const char *first, ...) {                            \
        va_list rest;                                                                        \
        size_t count = 0;                                                                    \
        va_start(rest, first);                                                               \
        for (const char *word = first; word; word = va_arg(rest, const char *)) count++;     \
        va_end(rest);                                                                        \
        char *words[count + 1];                                                              \
        words[0] = (char *)first;                                                            \
        va_start(rest, first);                                                               \
        for (size_t index = 1; index <= count; index++) words[index] = va_arg(rest, char *); \
        char *const *environment = has_environment ? va_arg(rest, char *const *) : environ;  \
        va_end(rest);                                                                        \
        return start(path, words, environment);                                              \
    }

LIST_HOOK(execl, execve, false)
LIST_HOOK(execle, execve, true)
LIST_HOOK(execlp, execvpe, false)

EXPORTED int system(const char *line) {
    char *adjusted = adjust_shell_line(line);
    int status = REAL(-1, system, adjusted ?: line);
    free(adjusted);
    return status;
}

EXPORTED FILE *popen(const char *line, const char *mode) {
    char *adjusted = adjust_shell_line(line);
    FILE *stream = REAL(NULL, popen, adjusted ?: line, mode);
    free(adjusted);
    return stream;
}
