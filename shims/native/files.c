/* The C library's functions that change files. Those that it calls from inside itself pass us by, so fopen, remove
 * and mkstemp need hooks of their own. */
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "preload.h"

#define NAME_AT(folder, name) ((struct operand){folder, name, false})
#define BEHIND_NAME_AT(folder, name) ((struct operand){folder, name, true})
#define NAME(name) NAME_AT(AT_FDCWD, name)
#define BEHIND_NAME(name) BEHIND_NAME_AT(AT_FDCWD, name)
#define DESCRIPTOR(descriptor) NAME_AT(descriptor, NULL)
#define UNWRAPPED(...) __VA_ARGS__

/* Defines `name`, which calls the real one if `is_allowed`. */
#define HOOK(name, parameters, arguments, is_allowed) \
    EXPORTED int name parameters { return (is_allowed) ? REAL(-1, name, UNWRAPPED arguments) : -1; }

/* Opening. */

#define OPEN_HOOK(name, parameters, arguments, folder)                                         \
    EXPORTED int name(UNWRAPPED parameters, ...) {                                             \
        va_list rest;                                                                          \
        va_start(rest, flags);                                                                 \
        bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;                   \
        mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                                     \
        va_end(rest);                                                                          \
        return may_open(folder, path, flags) ? REAL(-1, name, UNWRAPPED arguments, mode) : -1; \
    }

static int flags_of(const char *mode) {
    int flags = mode[0] == 'w' ? O_WRONLY | O_CREAT | O_TRUNC : mode[0] == 'a' ? O_WRONLY | O_CREAT | O_APPEND : 0;
    for (; *mode && *mode != ','; mode++) flags |= *mode == '+' && !flags ? O_RDWR : *mode == 'x' ? O_EXCL : 0;
    return flags;
}

static bool may_reopen(const char *path, const char *mode, FILE *stream) {
    if (path) return may_open(AT_FDCWD, path, flags_of(mode));
    return !(flags_of(mode) & O_ACCMODE) || may(WRITE, DESCRIPTOR(fileno(stream)));
}

/* The name is known only afterwards, and nothing was there to save. */
static void note_made(const char *path) {
    int error = errno;
    may(MADE, NAME(path));
    errno = error;
}

#define TEMPORARY_HOOK(name, parameters, arguments)     \
    EXPORTED int name parameters {                      \
        int file = REAL(-1, name, UNWRAPPED arguments); \
        if (file >= 0) note_made(pattern);              \
        return file;                                    \
    }

/* glibc has each of these a second time, with 64 in its name. The ones that end in _2 serve fortified programs. */
#define OPENING_HOOKS(N)                                                                               \
    OPEN_HOOK(open##N, (const char *path, int flags), (path, flags), AT_FDCWD)                         \
    OPEN_HOOK(openat##N, (int folder, const char *path, int flags), (folder, path, flags), folder)     \
    HOOK(creat##N, (const char *path, mode_t mode), (path, mode), may(PUT, BEHIND_NAME(path)))         \
    HOOK(truncate##N, (const char *path, off_t length), (path, length), may(WRITE, BEHIND_NAME(path))) \
    HOOK(ftruncate##N, (int file, off_t length), (file, length), may(WRITE, DESCRIPTOR(file)))         \
    HOOK(fallocate##N, (int file, int mode, off_t start, off_t length), (file, mode, start, length),   \
         may(WRITE, DESCRIPTOR(file)))                                                                 \
    TEMPORARY_HOOK(mkstemp##N, (char *pattern), (pattern))                                             \
    TEMPORARY_HOOK(mkostemp##N, (char *pattern, int flags), (pattern, flags))                          \
    TEMPORARY_HOOK(mkstemps##N, (char *pattern, int suffix), (pattern, suffix))                        \
    TEMPORARY_HOOK(mkostemps##N, (char *pattern, int suffix, int flags), (pattern, suffix, flags))     \
    EXPORTED FILE *fopen##N(const char *path, const char *mode) {                                      \
        return may_open(AT_FDCWD, path, flags_of(mode)) ? REAL(NULL, fopen##N, path, mode) : NULL;     \
    }                                                                                                  \
    EXPORTED FILE *freopen##N(const char *path, const char *mode, FILE *stream) {                      \
        return may_reopen(path, mode, stream) ? REAL(NULL, freopen##N, path, mode, stream) : NULL;     \
    }

OPENING_HOOKS()
#ifdef __GLIBC__
OPENING_HOOKS(64)
HOOK(__open_2, (const char *path, int flags), (path, flags), may_open(AT_FDCWD, path, flags))
HOOK(__open64_2, (const char *path, int flags), (path, flags), may_open(AT_FDCWD, path, flags))
HOOK(__openat_2, (int folder, const char *path, int flags), (folder, path, flags), may_open(folder, path, flags))
HOOK(__openat64_2, (int folder, const char *path, int flags), (folder, path, flags), may_open(folder, path, flags))
#endif

/* The child opens the file before any library is loaded into it. */
EXPORTED int posix_spawn_file_actions_addopen(posix_spawn_file_actions_t *actions, int file, const char *path,
                                              int flags, mode_t mode) {
    if (!may_open(AT_FDCWD, path, flags)) return errno;
    return REAL(ENOSYS, posix_spawn_file_actions_addopen, actions, file, path, flags, mode);
}

/* Making. */

HOOK(mkdir, (const char *path, mode_t mode), (path, mode), may(CREATE, NAME(path)))
HOOK(mkdirat, (int folder, const char *path, mode_t mode), (folder, path, mode), may(CREATE, NAME_AT(folder, path)))
HOOK(mkfifo, (const char *path, mode_t mode), (path, mode), may(CREATE, NAME(path)))
HOOK(mkfifoat, (int folder, const char *path, mode_t mode), (folder, path, mode), may(CREATE, NAME_AT(folder, path)))
HOOK(mknod, (const char *path, mode_t mode, dev_t device), (path, mode, device), may(CREATE, NAME(path)))
HOOK(mknodat, (int folder, const char *path, mode_t mode, dev_t device), (folder, path, mode, device),
     may(CREATE, NAME_AT(folder, path)))
HOOK(symlink, (const char *target, const char *path), (target, path), may(CREATE, NAME(path)))
HOOK(symlinkat, (const char *target, int folder, const char *path), (target, folder, path),
     may(CREATE, NAME_AT(folder, path)))
HOOK(link, (const char *old, const char *new), (old, new), may_link(NAME(old), NAME(new)))
HOOK(linkat, (int old_folder, const char *old, int new_folder, const char *new, int flags),
     (old_folder, old, new_folder, new, flags),
     may_link(by_flags(old_folder, old, flags & AT_SYMLINK_FOLLOW, flags), NAME_AT(new_folder, new)))

EXPORTED char *mkdtemp(char *pattern) {
    char *folder = REAL(NULL, mkdtemp, pattern);
    if (folder) note_made(folder);
    return folder;
}

/* Removing and renaming. */

HOOK(unlink, (const char *path), (path), may(UNLINK, NAME(path)))
HOOK(unlinkat, (int folder, const char *path, int flags), (folder, path, flags), may(UNLINK, NAME_AT(folder, path)))
HOOK(remove, (const char *path), (path), may(UNLINK, NAME(path)))
HOOK(rename, (const char *old, const char *new), (old, new), may_rename(NAME(old), NAME(new), 0))
HOOK(renameat, (int old_folder, const char *old, int new_folder, const char *new), (old_folder, old, new_folder, new),
     may_rename(NAME_AT(old_folder, old), NAME_AT(new_folder, new), 0))
HOOK(renameat2, (int old_folder, const char *old, int new_folder, const char *new, unsigned flags),
     (old_folder, old, new_folder, new, flags), may_rename(NAME_AT(old_folder, old), NAME_AT(new_folder, new), flags))

EXPORTED int rmdir(const char *path) {
    int result = may(UNLINK, NAME(path)) ? REAL(-1, rmdir, path) : -1;
    if (result && (errno == ENOTDIR || errno == ENOENT)) notice_pause(path);
    return result;
}

/* Modes, owners and extended attributes. */

HOOK(chmod, (const char *path, mode_t mode), (path, mode), may(METADATA, BEHIND_NAME(path)))
HOOK(lchmod, (const char *path, mode_t mode), (path, mode), may(METADATA, NAME(path)))
HOOK(fchmod, (int file, mode_t mode), (file, mode), may(METADATA, DESCRIPTOR(file)))
HOOK(fchmodat, (int folder, const char *path, mode_t mode, int flags), (folder, path, mode, flags),
     may(METADATA, by_flags(folder, path, !(flags & AT_SYMLINK_NOFOLLOW), flags)))
HOOK(chown, (const char *path, uid_t user, gid_t group), (path, user, group), may(METADATA, BEHIND_NAME(path)))
HOOK(lchown, (const char *path, uid_t user, gid_t group), (path, user, group), may(METADATA, NAME(path)))
HOOK(fchown, (int file, uid_t user, gid_t group), (file, user, group), may(METADATA, DESCRIPTOR(file)))
HOOK(fchownat, (int folder, const char *path, uid_t user, gid_t group, int flags), (folder, path, user, group, flags),
     may(METADATA, by_flags(folder, path, !(flags & AT_SYMLINK_NOFOLLOW), flags)))

#define XATTR_HOOKS(prefix, type, operand)                                                           \
    HOOK(prefix##setxattr, (type file, const char *name, const void *value, size_t size, int flags), \
         (file, name, value, size, flags), may(METADATA, operand(file)))                             \
    HOOK(prefix##removexattr, (type file, const char *name), (file, name), may(METADATA, operand(file)))

XATTR_HOOKS(, const char *, BEHIND_NAME)
XATTR_HOOKS(l, const char *, NAME)
XATTR_HOOKS(f, int, DESCRIPTOR)
