/* Models on disk: the only part of the library that calls the operating system. */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700
#endif

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "model_file.h"

#ifdef _WIN32
#include <io.h>
#include <windows.h>

/* Unlike realpath, this follows no link. */
static char *resolve_path(const char *path) { return _fullpath(NULL, path, 0); }

static int create(const char *path, const struct stat *earlier) {
    (void)earlier;
    return _open(path, _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
}

static bool flush_to_disk(int file) { return _commit(file) == 0; }

static bool replace(const char *draft, const char *path) {
    errno = EACCES; /* MoveFileEx sets none */
    return MoveFileExA(draft, path, MOVEFILE_REPLACE_EXISTING) != 0;
}
#else
#include <unistd.h>

static char *resolve_path(const char *path) { return realpath(path, NULL); }

/* A private model stays private. */
static int create(const char *path, const struct stat *earlier) {
    const mode_t mode = earlier ? earlier->st_mode & 0777 : 0666;
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file >= 0 && earlier)
        (void)fchmod(file, mode); /* undoes the umask, where the file system has modes */
    return file;
}

static bool flush_to_disk(int file) { return fsync(file) == 0; }

static bool replace(const char *draft, const char *path) { return rename(draft, path) == 0; }
#endif

enum { CHUNK = 1 << 16, MOST_DRAFTS = 10000 };

cdmcf_status cdmcf_model_load(const char *path, cdmcf_model **model) {
    if (model)
        *model = NULL;
    if (!path || !model)
        return CDMCF_ERROR_ARGUMENT;
    FILE *file = fopen(path, "rb");
    if (!file)
        return CDMCF_ERROR_FILE;
    cdmcf_status status = CDMCF_ERROR_MEMORY;
    unsigned char *bytes = NULL;
    int64_t size = 0, capacity = 0;
    while (size == capacity && cdmcf_model_file_has_magic(bytes, size)) {
        unsigned char *grown = cdmcf_reserve(bytes, &capacity, size + CHUNK, 1);
        if (!grown)
            goto out;
        bytes = grown;
        size += (int64_t)fread(bytes + size, 1, (size_t)(capacity - size), file);
    }
    status = ferror(file) ? CDMCF_ERROR_FILE : cdmcf_model_parse(bytes, size, model);
out:;
    const int cause = errno;
    fclose(file);
    cdmcf_release(bytes);
    errno = cause;
    return status;
}

/* Closes the file, whatever happens. */
static bool write_model(const cdmcf_model *model, int file) {
    int64_t left;
    const unsigned char *bytes = cdmcf_model_bytes(model, &left);
    while (left > 0) {
        const int64_t written = write(file, bytes, (unsigned)CDMCF_MIN(left, CHUNK));
        if (written > 0) {
            bytes += written;
            left -= written;
        } else if (written == 0 || errno != EINTR) {
            break;
        }
    }
    const bool whole = left == 0 && flush_to_disk(file);
    return close(file) == 0 && whole;
}

static cdmcf_status save_by_draft(const cdmcf_model *model, const char *path,
                                  const struct stat *earlier) {
    const size_t room = strlen(path) + sizeof ".2147483647.tmp";
    char *draft = cdmcf_allocate(1, room);
    if (!draft)
        return CDMCF_ERROR_MEMORY;
    /* Another thread's draft, or one that a killed process left, keeps its number. */
    int file, number = 0;
    do {
        snprintf(draft, room, "%s.%d.tmp", path, number);
        file = create(draft, earlier);
    } while (file < 0 && errno == EEXIST && ++number < MOST_DRAFTS);
    const bool saved = file >= 0 && write_model(model, file) && replace(draft, path);
    const int cause = errno;
    if (file >= 0 && !saved)
        remove(draft);
    cdmcf_release(draft);
    errno = cause;
    return saved ? CDMCF_OK : CDMCF_ERROR_FILE;
}

cdmcf_status cdmcf_model_save(const cdmcf_model *model, const char *path) {
    if (!model || !path)
        return CDMCF_ERROR_ARGUMENT;
    struct stat earlier;
    if (stat(path, &earlier) != 0)
        return errno == ENOENT ? save_by_draft(model, path, NULL) : CDMCF_ERROR_FILE;
    if ((earlier.st_mode & S_IFMT) != S_IFREG) {
        errno = EINVAL;
        return CDMCF_ERROR_FILE;
    }
    char *target = resolve_path(path);
    const cdmcf_status status = target ? save_by_draft(model, target, &earlier) : CDMCF_ERROR_FILE;
    free(target);
    return status;
}
