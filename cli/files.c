/* The files that commands read and write, whatever the model. */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli.h"

const rowfit_option_table output_flag_table =
    TEXT_FLAG(.name = "output", .letter = 'o', .value_name = "FILE", .automatic = "standard output",
              .help = "write the results to this file; a .csv gets commas and a header");

bool has_extension(const char *path, const char *extension)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot, extension) == 0;
}

bool is_pipe(const char *path)
{
    struct stat about;
    return path && (strcmp(path, "-") == 0 || (stat(path, &about) == 0 && S_ISFIFO(about.st_mode)));
}

bool load_model(session *run, rowfit_input_options *input, rowfit_model **model)
{
    const bool is_loaded = rowfit_model_load(run->context, run->arguments[0], model, &run->error) == ROWFIT_OK;
    if (input)
        input->model = *model;
    return is_loaded;
}

/* Whether a file at `path` would be read with the data in `folder`, as it is when a training resumes. */
static bool lies_in(const char *path, const char *folder)
{
    char copy[PATH_MAX];
    struct stat parent, given;
    snprintf(copy, sizeof copy, "%s", path);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    return folder && !strchr("._", *name) && strcmp(path, "-") != 0 && stat(dirname(copy), &parent) == 0 &&
           stat(folder, &given) == 0 && parent.st_dev == given.st_dev && parent.st_ino == given.st_ino;
}

bool check_output(session *run, const char *output, const char *const *other_inputs, size_t other_count)
{
    for (size_t i = 0; output && i < run->argument_count + other_count; i++) {
        const char *input = i < other_count ? other_inputs[i] : run->arguments[i - other_count];
        if (rowfit_path_includes(input, output))
            return fail(run, ROWFIT_E_OPTION, "%s is an input; writing there would destroy it", show(output).text);
        if (lies_in(output, input))
            return fail(run, ROWFIT_E_OPTION, "%s would be read as data with the rest of its folder; write elsewhere",
                        show(output).text);
    }
    static const char *const compressed[][2] = {
        {".gz", "gzip"}, {".zst", "zstd"}, {".xz", "xz"}, {".bz2", "bzip2"}, {".zip", "zip"}};
    for (size_t i = 0; i < COUNT(compressed); i++)
        if (has_extension(output, compressed[i][0]))
            return fail(run, ROWFIT_E_OPTION, "outputs are not compressed; write to standard output, and pipe it to %s",
                        compressed[i][1]);
    return !output || rowfit_output_check(output, &run->error) == ROWFIT_OK;
}
