#include "model_file.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "model files are read in place, which needs a little-endian CPU"
#endif

/* The high bit and the line ending show up a transfer as text. */
static const unsigned char MAGIC[8] = {0x89, 'C', 'D', 'M', 'C', 'F', '\r', '\n'};

/* Every version keeps this header, so that a newer file can be told from an altered one. */
typedef struct {
    unsigned char magic[8];
    uint32_t version;
    uint32_t checksum; /* of everything after this header, starting from the version */
    int64_t size;      /* of the whole file */
} file_header;

typedef struct {
    int64_t tag, size;
} section_header;

enum { ALIGNMENT = 8 };

/* CRC-32 as in zlib, eight bytes a turn; `size` is a multiple of eight. */
static uint32_t checksum(uint32_t start, const unsigned char *bytes, int64_t size) {
    uint32_t tables[8][256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320u : 0);
        tables[0][byte] = remainder;
    }
    for (int k = 1; k < 8; k++)
        for (int byte = 0; byte < 256; byte++)
            tables[k][byte] = tables[k - 1][byte] >> 8 ^ tables[0][tables[k - 1][byte] & 0xff];
    uint32_t remainder = ~start;
    for (int64_t at = 0; at < size; at += 8) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        word ^= remainder;
        remainder = 0;
        for (int k = 0; k < 8; k++)
            remainder ^= tables[7 - k][word >> 8 * k & 0xff];
    }
    return ~remainder;
}

void cdmcf_model_file_seal(unsigned char *bytes, int64_t size) {
    file_header header = {.version = CDMCF_FORMAT_VERSION, .size = size};
    const int64_t body = sizeof header;
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    header.checksum = checksum(header.version, bytes + body, size - body);
    memcpy(bytes, &header, sizeof header);
}

bool cdmcf_model_file_has_magic(const void *bytes, int64_t size) {
    return size == 0 || memcmp(bytes, MAGIC, (size_t)CDMCF_MIN(size, (int64_t)sizeof MAGIC)) == 0;
}

static cdmcf_status check_header(const unsigned char *bytes, int64_t size) {
    file_header header;
    const int64_t body = sizeof header;
    if (!cdmcf_model_file_has_magic(bytes, size))
        return CDMCF_ERROR_NOT_A_MODEL;
    if (size < body)
        return CDMCF_ERROR_TRUNCATED_MODEL;
    memcpy(&header, bytes, sizeof header);
    if (size % ALIGNMENT != 0 ||
        header.checksum != checksum(header.version, bytes + body, size - body))
        return size < header.size ? CDMCF_ERROR_TRUNCATED_MODEL : CDMCF_ERROR_ALTERED_MODEL;
    if (size != header.size || header.version == 0)
        return CDMCF_ERROR_ALTERED_MODEL;
    return header.version > CDMCF_FORMAT_VERSION ? CDMCF_ERROR_NEWER_MODEL : CDMCF_OK;
}

cdmcf_status cdmcf_model_file_join(cdmcf_model_file *file, const cdmcf_section *sections,
                                   int32_t count) {
    if (!sections || count < 0 || count > CDMCF_MAX_SECTIONS)
        return CDMCF_ERROR_ARGUMENT;
    file->size = sizeof(file_header);
    for (int32_t k = 0; k < count; k++) {
        const int64_t size = sections[k].size;
        if (size < 0 || size > INT64_MAX / (2 * CDMCF_MAX_SECTIONS) ||
            (size > 0 && !sections[k].bytes))
            return CDMCF_ERROR_ARGUMENT;
        file->size += (int64_t)sizeof(section_header) + cdmcf_round_up(size, ALIGNMENT);
    }
    file->bytes = cdmcf_allocate(file->size, 1);
    if (!file->bytes)
        return CDMCF_ERROR_MEMORY;
    unsigned char *at = file->bytes + sizeof(file_header);
    for (int32_t k = 0; k < count; k++) {
        const section_header header = {sections[k].tag, sections[k].size};
        memcpy(at, &header, sizeof header);
        if (header.size > 0)
            memcpy(at + sizeof header, sections[k].bytes, (size_t)header.size);
        at += (int64_t)sizeof header + cdmcf_round_up(header.size, ALIGNMENT);
    }
    cdmcf_model_file_seal(file->bytes, file->size);
    return CDMCF_OK;
}

cdmcf_status cdmcf_model_file_copy(cdmcf_model_file *file, const void *bytes, int64_t size) {
    if (size < 0 || (size > 0 && !bytes))
        return CDMCF_ERROR_ARGUMENT;
    const cdmcf_status status = check_header(bytes, size);
    if (status != CDMCF_OK)
        return status;
    file->bytes = cdmcf_allocate(size, 1);
    if (!file->bytes)
        return CDMCF_ERROR_MEMORY;
    memcpy(file->bytes, bytes, (size_t)size);
    file->size = size;
    return CDMCF_OK;
}

cdmcf_status cdmcf_model_file_split(cdmcf_model_file *file) {
    int64_t at = sizeof(file_header);
    while (at < file->size) {
        section_header section;
        if (file->size - at < (int64_t)sizeof section || file->n_sections == CDMCF_MAX_SECTIONS)
            return CDMCF_ERROR_DAMAGED_MODEL;
        memcpy(&section, file->bytes + at, sizeof section);
        at += (int64_t)sizeof section;
        if (section.tag < 1 || section.tag > INT32_MAX || section.size < 0 ||
            section.size > file->size - at)
            return CDMCF_ERROR_DAMAGED_MODEL;
        file->sections[file->n_sections++] =
            (cdmcf_section){(int32_t)section.tag, file->bytes + at, section.size};
        at += cdmcf_round_up(section.size, ALIGNMENT);
    }
    return CDMCF_OK;
}

const cdmcf_section *cdmcf_model_file_find(const cdmcf_model_file *file, int32_t tag) {
    for (int32_t k = 0; k < file->n_sections; k++)
        if (file->sections[k].tag == tag)
            return &file->sections[k];
    return NULL;
}

const double *cdmcf_model_file_numbers(const cdmcf_model_file *file, int32_t tag, int64_t count,
                                       double least, double most) {
    const cdmcf_section *section = cdmcf_model_file_find(file, tag);
    if (!section || section->size != count * (int64_t)sizeof(double))
        return NULL;
    const double *numbers = section->bytes;
    for (int64_t k = 0; k < count; k++)
        if (!(numbers[k] >= least && numbers[k] <= most))
            return NULL;
    return numbers;
}
