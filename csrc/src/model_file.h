/* The container of a model: sections behind a magic number, a version, a checksum and a size. */
#ifndef CDMCF_MODEL_FILE_H
#define CDMCF_MODEL_FILE_H

#include "common.h"

enum { CDMCF_MAX_SECTIONS = 32 };

typedef struct {
    unsigned char *bytes; /* from cdmcf_allocate, so every section is aligned */
    int64_t size;
    cdmcf_section sections[CDMCF_MAX_SECTIONS];
    int32_t n_sections;
} cdmcf_model_file;

/* Writes the header for the sections that follow it; `size` is a multiple of eight. */
void cdmcf_model_file_seal(unsigned char *bytes, int64_t size);

/* Whether the bytes, however few, could be the start of a model file. */
bool cdmcf_model_file_has_magic(const void *bytes, int64_t size);

/* Each fills a zeroed file. Release its bytes whatever they return. */
cdmcf_status cdmcf_model_file_join(cdmcf_model_file *file, const cdmcf_section *sections,
                                   int32_t count);
cdmcf_status cdmcf_model_file_copy(cdmcf_model_file *file, const void *bytes, int64_t size);

/* Finds the file's sections and checks their bounds. */
cdmcf_status cdmcf_model_file_split(cdmcf_model_file *file);

/* The first section with `tag`, or NULL. */
const cdmcf_section *cdmcf_model_file_find(const cdmcf_model_file *file, int32_t tag);

/* That section if it is exactly `count` doubles from `least` to `most`, or NULL. */
const double *cdmcf_model_file_numbers(const cdmcf_model_file *file, int32_t tag, int64_t count,
                                       double least, double most);

#endif
