/* Preloaded, this makes the folder in CASELESS_ROOT ignore case, as the disks of macOS do. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HERE -100 /* AT_FDCWD */
#define NEXT(name) ((long (*)(long, long, long, long, long))dlsym(RTLD_NEXT, #name))

static void respell(const char *folder, char *name) {
    DIR *listing = (DIR *)NEXT(opendir)((long)folder, 0, 0, 0, 0);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (!strcasecmp(entry->d_name, name)) strcpy(name, entry->d_name);
    if (listing) closedir(listing);
}

static const char *on_disk(int folder, const char *path, char *spelt) {
    char whole[2 * PATH_MAX] = "", link[64] = "/proc/self/cwd";
    const char *root = getenv("CASELESS_ROOT");
    int error = errno;
    if (!root || !path || !*path) return path;
    if (folder != HERE) sprintf(link, "/proc/self/fd/%d", folder);
    if (*path != '/' && syscall(SYS_readlinkat, HERE, link, whole, PATH_MAX) > 0) strcat(whole, "/");
    strcat(whole, path);
    if (strncmp(whole, root, strlen(root)) || whole[strlen(root)] != '/') return path;
    strcpy(spelt, root);
    for (char *rest = whole + strlen(root) + 1, *name; (name = strsep(&rest, "/"));) {
        respell(spelt, name);
        strcat(strcat(spelt, "/"), name);
    }
    errno = error;
    return spelt;
}

#define BY_PATH(name) \
    long own_##name(const char *, long, long, long) __asm__(#name); \
    long own_##name(const char *path, long a, long b, long c) { \
        char spelt[2 * PATH_MAX]; \
        return NEXT(name)((long)on_disk(HERE, path, spelt), a, b, c, 0); \
    }
#define IN_FOLDER(name) \
    long own_##name(int, const char *, long, long, long) __asm__(#name); \
    long own_##name(int folder, const char *path, long a, long b, long c) { \
        char spelt[2 * PATH_MAX]; \
        return NEXT(name)(folder, (long)on_disk(folder, path, spelt), a, b, c); \
    }

BY_PATH(stat) BY_PATH(stat64) BY_PATH(lstat) BY_PATH(lstat64) BY_PATH(open) BY_PATH(open64) BY_PATH(opendir)
BY_PATH(access) BY_PATH(unlink) BY_PATH(rmdir) BY_PATH(mkdir) BY_PATH(chmod) BY_PATH(link) BY_PATH(llistxattr)
IN_FOLDER(fstatat) IN_FOLDER(fstatat64) IN_FOLDER(statx) IN_FOLDER(openat) IN_FOLDER(openat64) IN_FOLDER(faccessat)
IN_FOLDER(unlinkat) IN_FOLDER(linkat) IN_FOLDER(utimensat)

int renameat2(int old_folder, const char *old, int new_folder, const char *new, unsigned flags) {
    char one[2 * PATH_MAX], other[2 * PATH_MAX];
    const char *from = on_disk(old_folder, old, one), *to = on_disk(new_folder, new, other);
    /* A file that is renamed to its own name takes the new spelling. */
    return syscall(SYS_renameat2, old_folder, from, new_folder, strcmp(from, to) ? to : new, flags);
}

int renameat(int old_folder, const char *old, int new_folder, const char *new) {
    return renameat2(old_folder, old, new_folder, new, 0);
}

int rename(const char *old, const char *new) { return renameat2(HERE, old, HERE, new, 0); }
