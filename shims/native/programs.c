/* Reads the start of a program's file to tell whether this library will be loaded into it. */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel.h"
#include "preload.h"
#include "wire.h"

#ifdef __x86_64__
#define OUR_MACHINE EM_X86_64
#else
#define OUR_MACHINE EM_AARCH64
#endif

/* The first two are the kernel's own limits on scripts. */
enum { MOST_INTERPRETERS = 4, FIRST_LINE_SIZE = 256, MOST_SEGMENTS = 32, FIRST_TAGS = 64 };

static bool read_at(int file, void *buffer, size_t size, Elf64_Off start) {
    return kernel(pread64, file, buffer, size, start) == (long)size;
}

static bool gains_rights(int file, const struct stat *info) {
    return (info->st_mode & S_ISUID && info->st_uid != kernel(getuid, 0)) ||
           (info->st_mode & S_ISGID && info->st_gid != kernel(getgid, 0)) ||
           kernel(fgetxattr, file, "security.capability", NULL, 0) > 0 ||
           kernel(getuid, 0) != kernel(geteuid, 0) || kernel(getgid, 0) != kernel(getegid, 0);
}

/* AddressSanitizer's library insists on coming first, unless the options that we export tell it not to. A program
 * that exports options of its own hides ours. */
static bool has_own_sanitizer_options(int file, size_t size, const Elf64_Phdr *dynamic, const Elf64_Phdr *first_load) {
    static const char runtime[] = "libasan.", options[] = "__asan_default_options";
    Elf64_Dyn tags[FIRST_TAGS] = {0};
    Elf64_Xword strings = 0, length = 0, first_needed = 0;
    kernel(pread64, file, tags, sizeof tags, dynamic->p_offset);
    for (Elf64_Dyn *tag = tags; tag < tags + FIRST_TAGS && tag->d_tag != DT_NULL; tag++) {
        if (tag->d_tag == DT_STRTAB) strings = tag->d_un.d_ptr - first_load->p_vaddr + first_load->p_offset;
        if (tag->d_tag == DT_STRSZ) length = tag->d_un.d_val;
        if (tag->d_tag == DT_NEEDED && !first_needed) first_needed = tag->d_un.d_val;
    }
    char name[sizeof runtime - 1];
    if (!read_at(file, name, sizeof name, strings + first_needed) || memcmp(name, runtime, sizeof name)) return false;
    if (strings > size || length > size - strings) return true;
    long start = kernel(mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start <= 0) return true;
    bool has_them = memmem((const char *)start + strings, length, options, sizeof options);
    kernel(munmap, start, size);
    return has_them;
}

static enum welcome welcome_of_binary(int file, const struct stat *info, const Elf64_Ehdr *header) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != OUR_MACHINE) return REJECTS_IT;
    Elf64_Phdr segments[MOST_SEGMENTS], *dynamic = NULL, *first_load = NULL;
    size_t count = header->e_phnum < MOST_SEGMENTS ? header->e_phnum : MOST_SEGMENTS;
    if (!read_at(file, segments, count * sizeof *segments, header->e_phoff)) return IGNORES_IT;
    bool has_loader = false;
    for (Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        has_loader |= segment->p_type == PT_INTERP;
        if (segment->p_type == PT_DYNAMIC) dynamic = segment;
        if (segment->p_type == PT_LOAD && !first_load) first_load = segment;
    }
    if (!has_loader || !dynamic || !first_load || gains_rights(file, info)) return IGNORES_IT;
    return has_own_sanitizer_options(file, (size_t)info->st_size, dynamic, first_load) ? REJECTS_IT : LOADS_IT;
}

/* A file that cannot be started at all, or that a shell will read, is no escape. */
static enum welcome welcome_through(struct operand program, int interpreters) {
    struct stat info;
    if (kernel(newfstatat, program.folder, program.name, &info, 0) || !S_ISREG(info.st_mode)) return LOADS_IT;
    if (!(info.st_mode & 0111)) return LOADS_IT;
    int file = (int)kernel(openat, program.folder, program.name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return IGNORES_IT;
    union {
        Elf64_Ehdr header;
        char line[FIRST_LINE_SIZE + 1];
    } start = {.line = ""};
    kernel(pread64, file, &start, FIRST_LINE_SIZE, 0);
    bool is_binary = !memcmp(start.line, ELFMAG, SELFMAG);
    enum welcome welcome = is_binary ? welcome_of_binary(file, &info, &start.header) : LOADS_IT;
    kernel(close, file);
    if (memcmp(start.line, "#!", 2) || interpreters == MOST_INTERPRETERS) return welcome;
    char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return welcome_through((struct operand){AT_FDCWD, interpreter, true}, interpreters + 1);
}

enum welcome welcome_of(struct operand program) {
    char path[DESCRIPTOR_PATH_SIZE];
    if (self.is_confined) return REJECTS_IT;
    if (program.name) return welcome_through(program, 0);
    descriptor_path(path, program.folder);
    return welcome_through((struct operand){AT_FDCWD, path, true}, 0);
}

enum welcome welcome_on_path(const char *name) {
    if (self.is_confined || strchr(name, '/')) return welcome_of((struct operand){AT_FDCWD, name, true});
    size_t name_size = strlen(name) + 1;
    for (const char *folder = value_of(environ, "PATH") ?: "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + 1 + name_size <= PATH_MAX) {
            char path[length + 1 + name_size], *relevant = length ? path : path + 1;
            struct stat info;
            memcpy(path, folder, length);
            path[length] = '/';
            memcpy(path + length + 1, name, name_size);
            if (!kernel(newfstatat, AT_FDCWD, relevant, &info, 0) && S_ISREG(info.st_mode) && info.st_mode & 0111)
                return welcome_of((struct operand){AT_FDCWD, relevant, true});
        }
        if (!*(folder += length)) return LOADS_IT;
    }
}

/* shellguard asks this about the programs that it starts itself. */
EXPORTED int shellguard_welcome(const char *path) {
    return (int)welcome_through((struct operand){AT_FDCWD, path, true}, 0);
}
