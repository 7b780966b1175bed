#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel.h"
#include "preload.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A prime, because the inodes of different folders lie a power of two apart. An offer lies in its own slot, or in
 * one of the next few. */
enum { OFFER_SLOTS = 4093, OFFER_REACH = 4 };
enum { LAYOUT = 1, TOLD_SLOTS = 255 };
enum { FREE, BEING_FILLED, FILLED };

/* shellguard/capture/touches/board.py has the same layout. */
static struct board {
    /* LAYOUT while the command's checkpoint is open. */
    uint32_t layout;
    /* Rises for as long as somebody serves the socket, however slow a save is. */
    uint32_t pulse;
    /* The pulse at which a process gave up waiting, so that no other has to. */
    uint32_t given_up_at;
    uint32_t has_lost_sight;
    uint32_t notes_length;
    uint32_t only_for_python[2];
    uint32_t times_told;
    /* Hashes of the paths that need no report any more. A newer one may push an older one out. */
    uint64_t settled[4092];
    /* Hashes of the notes, so that each is written once. */
    uint64_t noted[1024];
    /* Fields as on the wire. */
    char notes[24576];
    /* The files that shellguard has saved on a guess, by `identity`. */
    uint64_t offers[4096];
    /* Reports that need no answer. shellguard reads them before it answers any other. */
    uint8_t told_states[TOLD_SLOTS + 1];
    struct told {
        /* An offer that was taken, or zero for a path that is being made. */
        uint64_t offer;
        uint32_t pid;
        char path[244];
    } told[TOLD_SLOTS];
} *board;
_Static_assert(sizeof(struct board) == 163840, "the layout is shared with Python");

/* A sandbox may show the store read-only. Its processes can still report, and whoever entered it has lost sight. */
static bool is_writable;

static int open_board(int flags) {
    size_t length = strlen(self.address);
    char path[length + sizeof ".board"];
    memcpy(path, self.address, length);
    memcpy(path + length, ".board", sizeof ".board");
    return (int)kernel(openat, AT_FDCWD, path, flags | O_CLOEXEC);
}

void board_map(void) {
    int file = open_board(O_RDWR);
    is_writable = file >= 0;
    if (file < 0 && (file = open_board(O_RDONLY)) < 0) return;
    if (kernel(lseek, file, 0, SEEK_END) == sizeof *board) {
        long address = kernel(mmap, 0, sizeof *board, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, file, 0);
        if (address > 0) board = (struct board *)address;
    }
    kernel(close, file);
}

bool board_is_open(void) { return board && LOAD(board->layout) == LAYOUT; }

static bool can_write(void) { return is_writable && board_is_open(); }

bool board_is_in_reach(void) {
    int file = open_board(O_RDWR);
    if (file >= 0) kernel(close, file);
    return file >= 0;
}

void board_lose_sight(void) {
    if (can_write() && !LOAD(board->has_lost_sight)) STORE(board->has_lost_sight, 1);
}

/* FNV-1a. */
static const uint64_t EMPTY_HASH = 0xcbf29ce484222325;
static uint64_t extended(uint64_t hash, char byte) { return (hash ^ (unsigned char)byte) * 0x100000001b3; }

static uint64_t hash_of(uint64_t hash, const char *text, size_t length) {
    while (length--) hash = extended(hash, *text++);
    return hash;
}

/* False if the note is there already, or if there is no room for it. */
static bool claim_note(uint64_t hash) {
    for (size_t step = 0; step < COUNT(board->noted); step++) {
        uint64_t *slot = &board->noted[(hash % 1021 + step) % COUNT(board->noted)], found = LOAD(*slot);
        if (!found && __atomic_compare_exchange_n(slot, &found, hash, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
        if (found == hash) return false;
    }
    board_lose_sight();
    return false;
}

void board_note(const char *key, const char *value) {
    size_t key_length = strlen(key), value_length = strlen(value), length = key_length + value_length + 2;
    if (!can_write() || !claim_note(hash_of(hash_of(EMPTY_HASH, key, key_length), value, value_length))) return;
    size_t start = __atomic_fetch_add(&board->notes_length, (uint32_t)length, __ATOMIC_RELAXED);
    if (start + length > sizeof board->notes) {
        board_lose_sight();
        return;
    }
    memcpy(board->notes + start, key, key_length);
    board->notes[start + key_length] = '=';
    memcpy(board->notes + start + key_length + 1, value, value_length);
}

static uint64_t *slot_for(uint64_t hash) { return &board->settled[hash % COUNT(board->settled)]; }

/* A tree is filed under its path and a final slash. */
enum settled board_look_up(const char *path) {
    uint64_t hash = EMPTY_HASH;
    for (;; path++) {
        uint64_t tree = extended(hash, '/');
        if ((*path == '/' || !*path) && LOAD(*slot_for(tree)) == tree) return SETTLED_TREE;
        if (!*path) return LOAD(*slot_for(hash)) == hash ? SETTLED_PATH : UNSETTLED;
        hash = extended(hash, *path);
    }
}

void board_settle(const char *path, size_t length, enum settled how) {
    uint64_t hash = hash_of(EMPTY_HASH, path, length);
    if (how == SETTLED_TREE) hash = extended(hash, '/');
    if (can_write()) STORE(*slot_for(hash), hash);
}

/* With its device and inode, since a sandbox may show another folder under the same name. */
static uint64_t folder_key(char *path) {
    char *name = strrchr(path, '/') + 1, first = *name;
    struct stat info;
    *name = '\0';
    long error = kernel(newfstatat, AT_FDCWD, path, &info, 0);
    *name = first;
    return error ? 0 : hash_of(EMPTY_HASH ^ info.st_ino ^ (uint64_t)info.st_dev << 40, path, (size_t)(name - path));
}

void board_open_folder_of(char *path) {
    uint64_t key = folder_key(path);
    if (can_write()) STORE(*slot_for(key), key);
}

/* False if there is no room, in which case asking makes some. */
static bool tell(uint64_t offer, const char *path) {
    if (!can_write() || strlen(path) >= sizeof board->told->path) return false;
    size_t slot = __atomic_fetch_add(&board->times_told, 1, __ATOMIC_RELAXED) % TOLD_SLOTS;
    uint8_t *state = &board->told_states[slot], expected = FREE;
    if (!__atomic_compare_exchange_n(state, &expected, BEING_FILLED, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        return false;
    board->told[slot].offer = offer;
    board->told[slot].pid = (uint32_t)kernel(getpid, 0);
    strcpy(board->told[slot].path, path);
    __atomic_store_n(state, FILLED, __ATOMIC_SEQ_CST);
    return true;
}

bool board_tell_made(char *path) {
    uint64_t key = folder_key(path);
    if (!key || LOAD(*slot_for(key)) != key || !tell(0, path)) return false;
    board_settle(path, strlen(path), SETTLED_PATH);
    return true;
}

/* shellguard withdraws its offers and then reads what it was told, so one that still stands afterwards was heard. */
bool board_take_offer(const struct place *place) {
    uint64_t *slot = &board->offers[place->inode % OFFER_SLOTS];
    for (int step = 1; step < OFFER_REACH && LOAD(*slot) != place->identity; step++) slot++;
    return LOAD(*slot) == place->identity && tell(place->identity, "") &&
           __atomic_load_n(slot, __ATOMIC_SEQ_CST) == place->identity;
}

unsigned board_pulse(void) { return LOAD(board->pulse); }

static unsigned given_up_here_at;

void board_give_up(unsigned pulse) {
    STORE(given_up_here_at, pulse);
    if (can_write()) STORE(board->given_up_at, pulse);
}

bool board_is_stalled(void) {
    unsigned pulse = board_pulse();
    return pulse == LOAD(board->given_up_at) || pulse == LOAD(given_up_here_at);
}
