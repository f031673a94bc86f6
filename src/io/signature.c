#include "io/signature.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "io/decoder.h"

enum { START_BYTES = 64 };

#define BYTES(literal)               \
    {                                \
        literal, sizeof(literal) - 1 \
    }

static const char utf16[] = "is UTF-16 text; save it as UTF-8";
static const char utf32[] = "is UTF-32 text; save it as UTF-8";

static const struct {
    rowfit_text start;
    const char *complaint;
} signatures[] = {
    {BYTES("\xff\xfe\0\0"), utf32},
    {BYTES("\0\0\xfe\xff"), utf32},
    {BYTES("\xff\xfe"), utf16},
    {BYTES("\xfe\xff"), utf16},
    {BYTES("PK\3\4"), "is an .npz, or a zip archive that is cut short or compressed again, but text was expected"},
    {BYTES("\xd0\xcf\x11\xe0"), "is an Excel workbook (.xls); save it as CSV"},
    {BYTES("PAR1\x15"), "is a Parquet file, but text was expected"},
    {BYTES("ARROW1\0\0"), "is an Arrow or Feather file; save it as Parquet, or in Python pass its table"},
    {BYTES("\x93NUMPY"), "is a NumPy array, but text was expected"},
    {BYTES("SQLite format 3"), "is an SQLite database; save the table as CSV"},
};

bool rf_starts_as_model(rowfit_text start)
{
    return start.size > 8 && memcmp(start.data + 4, "\0\0\0\0{", 5) == 0;
}

/* The header's keys are sorted and embeddings have no options, so the kind is near the start. */
bool rf_starts_as_embedded(rowfit_text start)
{
    static const char kind[] = "\"kind\":\"" RF_EMBEDDED_KIND "\"";
    return rf_starts_as_model(start) && memmem(start.data, RF_MIN(start.size, RF_KIND_BYTES), kind, sizeof kind - 1);
}

static const char *complaint_about(rowfit_text start)
{
    if (start.size == 0)
        return "the file is empty";
    for (size_t i = 0; i < RF_COUNT(signatures); i++)
        if (rf_text_starts(start, signatures[i].start))
            return signatures[i].complaint;
    const rf_decoder *inner = NULL;
    if (rf_decoder_find(start, &inner) == RF_MAGIC_PRESENT)
        return "is compressed twice, as a zip archive of a .gz file is; decompress it once";
    if (rf_starts_as_model(start))
        return "is a model, but data was expected";
    size_t zeros = 0;
    for (size_t i = 0; i < start.size; i++)
        zeros += start.data[i] == '\0';
    return 4 * zeros > start.size ? "is binary, or UTF-16 text; UTF-8 text was expected" : NULL;
}

rowfit_status rf_source_expect_text(rf_source *source, rowfit_error *error)
{
    rowfit_text start = {0};
    rowfit_status status = rf_source_peek(source, START_BYTES, &start, error);
    const char *complaint = status == ROWFIT_OK ? complaint_about(start) : NULL;
    if (complaint && rf_source_peek(source, RF_KIND_BYTES, &start, NULL) == ROWFIT_OK && rf_starts_as_embedded(start))
        complaint = "is a matrix of shared embeddings, but text was expected";
    return complaint ? rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0, "%s", complaint) : status;
}

bool rf_path_is_regular(const char *path)
{
    struct stat about;
    return path && strcmp(path, "-") != 0 && stat(path, &about) == 0 && S_ISREG(about.st_mode);
}
