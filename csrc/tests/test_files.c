/* Saving and loading, and what damage to a file is called. */
#define _XOPEN_SOURCE 700

#include <errno.h>

#include "support.h"

static const char PATH[] = "test_files.cdmcf", DRAFT[] = "test_files.cdmcf.0.tmp";

static void check_file_holds(const cdmcf_model *model) {
    cdmcf_model *loaded;
    CHECK(cdmcf_model_load(PATH, &loaded) == CDMCF_OK);
    int64_t size, loaded_size;
    const void *bytes = cdmcf_model_bytes(model, &size);
    const void *loaded_bytes = cdmcf_model_bytes(loaded, &loaded_size);
    CHECK(size == loaded_size && memcmp(bytes, loaded_bytes, (size_t)size) == 0);
    cdmcf_model_free(loaded);
}

static void check_damage(const cdmcf_model *model) {
    int64_t size;
    const void *whole = cdmcf_model_bytes(model, &size);
    unsigned char *bytes = memcpy(zeros(size + 8, 1), whole, (size_t)size);
    cdmcf_model *parsed;
    for (int64_t at = 0; at < size; at += at < 64 ? 1 : 13) {
        CHECK(cdmcf_model_parse(bytes, at, &parsed) == CDMCF_ERROR_TRUNCATED_MODEL && !parsed);
        bytes[at] ^= 2;
        CHECK(cdmcf_model_parse(bytes, size, &parsed) ==
              (at < 8 ? CDMCF_ERROR_NOT_A_MODEL : CDMCF_ERROR_ALTERED_MODEL));
        bytes[at] ^= 2;
    }
    CHECK(cdmcf_model_parse(bytes, size + 8, &parsed) == CDMCF_ERROR_ALTERED_MODEL);
    free(bytes);
}

#ifdef _WIN32
static void check_posix(const cdmcf_model *earlier, const cdmcf_model *later) {
    (void)earlier, (void)later;
}
#else
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_posix(const cdmcf_model *earlier, const cdmcf_model *later) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max}) == 0);
    const bool refused = cdmcf_model_save(later, PATH) == CDMCF_ERROR_FILE && errno == EFBIG;
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0 && refused && !fopen(DRAFT, "rb"));
    check_file_holds(earlier);

    const char link_path[] = "test_files.link";
    struct stat saved;
    remove(link_path);
    CHECK(chmod(PATH, 0600) == 0 && symlink(PATH, link_path) == 0);
    CHECK(cdmcf_model_save(later, link_path) == CDMCF_OK && remove(link_path) == 0);
    CHECK(stat(PATH, &saved) == 0 && (saved.st_mode & 0777) == 0600);
    check_file_holds(later);
}
#endif

/* Longer than several of the reads that loading makes. */
static cdmcf_model *with_long_notes(const cdmcf_model *model) {
    int32_t count;
    const cdmcf_section *sections = cdmcf_model_sections(model, &count);
    cdmcf_section *more = zeros(count + 1, sizeof *more);
    memcpy(more, sections, (size_t)count * sizeof *more);
    void *notes = zeros(300001, 1);
    more[count] = (cdmcf_section){CDMCF_SECTION_NOTES, notes, 300001};
    cdmcf_model *longer;
    CHECK(cdmcf_model_build(more, count + 1, &longer) == CDMCF_OK);
    free(notes);
    free(more);
    return longer;
}

static void check_saving(const cdmcf_model *model) {
    cdmcf_model *longer = with_long_notes(model);
    remove(DRAFT);
    CHECK(cdmcf_model_save(model, PATH) == CDMCF_OK);
    check_file_holds(model);
    check_posix(model, longer);

    FILE *left_behind = fopen(DRAFT, "wb");
    CHECK(left_behind && fclose(left_behind) == 0);
    CHECK(cdmcf_model_save(longer, PATH) == CDMCF_OK && remove(DRAFT) == 0);
    check_file_holds(longer);
    cdmcf_model_free(longer);

    CHECK(cdmcf_model_save(model, ".") == CDMCF_ERROR_FILE);
    CHECK(cdmcf_model_save(model, "no/such/folder") == CDMCF_ERROR_FILE && errno == ENOENT);
    CHECK(remove(PATH) == 0);
    CHECK(cdmcf_model_load(PATH, &longer) == CDMCF_ERROR_FILE && errno == ENOENT && !longer);
    CHECK(cdmcf_model_load(".", &longer) == CDMCF_ERROR_FILE);
}

int main(int argc, char **argv) {
    cdmcf_model *model;
    for (int k = 1; k < argc; k++) {
        CHECK(cdmcf_model_load(argv[k], &model) == CDMCF_OK);
        check_damage(model);
        if (k == 1)
            check_saving(model);
        cdmcf_model_free(model);
    }
    CHECK(cdmcf_model_load("CTestTestfile.cmake", &model) == CDMCF_ERROR_NOT_A_MODEL);
    return 0;
}
