/* The kernel resolves every name: we open it with O_PATH, and ask /proc what it is called. Closing such a descriptor
 * releases none of the program's record locks, as closing any other would. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "kernel.h"
#include "preload.h"
#include "wire.h"

enum { MOST_SYMLINKS = 40 };
/* As in shellguard/capture/touches/board.py. */
static const uint64_t MIXER = 0x9e3779b97f4a7c15;

struct operand by_flags(int folder, const char *name, bool follows, int flags) {
    bool is_descriptor = flags & AT_EMPTY_PATH && name && !*name;
    return (struct operand){folder, is_descriptor ? NULL : name, follows};
}

/* The kernel reads the name before we do, so a bad pointer fails as it would have. */
bool look_at(struct operand operand, struct place *place) {
    struct stat info;
    int flags = !operand.name ? AT_EMPTY_PATH : operand.follows ? 0 : AT_SYMLINK_NOFOLLOW;
    long error = kernel(newfstatat, operand.folder, operand.name ?: "", &info, flags);
    place->type = 0;
    place->has_other_names = false;
    if (error) return error == -ENOENT && operand.name && *operand.name;
    place->type = info.st_mode & S_IFMT;
    place->has_other_names = S_ISREG(info.st_mode) && info.st_nlink > 1;
    uint64_t changed = (uint64_t)info.st_ctim.tv_sec * 1000000000 + (uint64_t)info.st_ctim.tv_nsec;
    place->inode = info.st_ino;
    place->identity = (((uint64_t)info.st_dev * MIXER + info.st_ino) * MIXER + changed) << 1 | 1;
    return info.st_nlink > 0;
}

static int name_descriptor(int descriptor, char path[PATH_MAX]) {
    char link[DESCRIPTOR_PATH_SIZE];
    descriptor_path(link, descriptor);
    long length = kernel(readlinkat, AT_FDCWD, link, path, PATH_MAX);
    if (length <= 0 || length >= PATH_MAX) return -ENAMETOOLONG;
    path[length] = '\0';
    /* Pipes and sockets have names of another kind. */
    return path[0] == '/' ? 0 : -ENOENT;
}

/* Opens the folder part of `path`, which it destroys, and copies the last part to `last`. */
static int open_parent(int folder, char *path, char last[NAME_MAX + 1]) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') path[--length] = '\0';
    char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (strlen(name) > NAME_MAX) return -ENOENT;
    strcpy(last, name);
    *name = '\0';
    return (int)kernel(openat, folder, slash ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int append_name(char path[PATH_MAX], const char *name) {
    size_t length = path[1] ? strlen(path) : 0;
    if (length + 1 + strlen(name) >= PATH_MAX) return -ENAMETOOLONG;
    path[length] = '/';
    strcpy(path + length + 1, name);
    return 0;
}

/* Creating through a dangling symlink makes the file that it points to. */
static int locate_absent(struct operand operand, char path[PATH_MAX]) {
    char last[NAME_MAX + 1];
    strcpy(path, operand.name);
    int parent = open_parent(operand.folder, path, last);
    for (int followed = 0; parent >= 0 && operand.follows && followed < MOST_SYMLINKS; followed++) {
        long length = kernel(readlinkat, parent, last, path, PATH_MAX - 1);
        if (length <= 0) break;
        path[length] = '\0';
        int next = open_parent(parent, path, last);
        kernel(close, parent);
        parent = next;
    }
    if (parent < 0) return parent;
    int error = name_descriptor(parent, path);
    kernel(close, parent);
    return error ?: append_name(path, last);
}

int locate(struct operand operand, struct place *place) {
    if (!operand.name) return name_descriptor(operand.folder, place->path);
    int flags = O_PATH | O_CLOEXEC | (operand.follows ? 0 : O_NOFOLLOW);
    int handle = place->type ? (int)kernel(openat, operand.folder, operand.name, flags) : -ENOENT;
    if (handle == -ENOENT) return locate_absent(operand, place->path);
    if (handle < 0) return handle;
    int error = name_descriptor(handle, place->path);
    kernel(close, handle);
    return error;
}
