/* What every command shares: its flags, its context and how it ends. */
#ifndef RF_CLI_CLI_H
#define RF_CLI_CLI_H

#include <stdbool.h>

#include <rowfit/rowfit.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Flags under one heading of the help, and the struct that they fill. One with no table is left out. */
typedef struct {
    const char *heading;
    const rowfit_option_table *table;
    void *values;
} flag_group;

enum { MOST_FLAG_GROUPS = 16 }; /* Of one command, beside those that all have. */

/* A table of one flag, from its rowfit_option's fields. The first fills a `const char *`, the second an int64_t. */
#define TEXT_FLAG(...)                                                                                       \
    {                                                                                                        \
        (const rowfit_option[]){{.type = ROWFIT_OPTION_TEXT, __VA_ARGS__}, {0}}, &(const char *const){NULL}, \
            sizeof(const char *)                                                                             \
    }
#define BARE_FLAG(...)                                                                                                \
    {                                                                                                                 \
        (const rowfit_option[]){{.type = ROWFIT_OPTION_FLAG, __VA_ARGS__}, {0}}, &(const int64_t){0}, sizeof(int64_t) \
    }

typedef struct {
    const char *name, *usage, *about, *example;
    size_t fewest_arguments, most_arguments;
    const flag_group *groups;
    size_t group_count;
    const char *repeatable;      /* The name of a flag whose every value is kept. */
    bool spills;                 /* It may keep rows on disk, so its help lists --temp-dir. */
    const char *const *unlisted; /* Flags that the help leaves out, ending with NULL; or NULL. */
} command_spec;

/* The input flags that are for other data. */
#define ONLY_FOR_RATINGS                                                                                  \
    "user-column", "item-column", "rating-column", "layout", "time-column", "date-order", "event-column", \
        "event-weights", "values"
#define NOT_FOR_MATRICES ONLY_FOR_RATINGS, "tag-column", "sentence-column"
extern const char *const not_for_ratings[], *const not_for_matrices[], *const not_for_sentences[];

/* The flags that every command accepts, for those that do no work on data to leave out of their help. */
extern const char *const general_flags[];

/* What `launch` must know about a training. */
typedef struct {
    const char *output, *checkpoint;
    bool json;
    bool has_parts; /* Its data may be a part-%d. */
} training_plan;

typedef struct command_visitor command_visitor;

/* One run of a command. */
typedef struct session {
    void (*program)(struct session *run); /* The menu of all commands. */
    int argc;
    char **argv;      /* From the command's last word on. */
    const char *path; /* Of this program. */
    const char *command;
    const char **arguments;
    size_t argument_count;
    const char **repeated;
    size_t repeated_count;
    char *joined[3]; /* The values of the flags that list columns, which may each be repeated. */
    bool json, quiet, sets_context;
    bool shows_notes;
    bool bar_is_open; /* A progress bar is on the terminal's last line. */
    rowfit_context *context;
    rowfit_cluster *cluster;        /* Only for a training. */
    training_plan *plan;            /* If it is set, a training fills it in and does nothing else. */
    const command_visitor *visitor; /* If it is set, it takes the place of the help. */
    rowfit_error error;             /* With no message, it has been reported. */
} session;

/* Fills every group from its defaults and the command line, then creates the context.
 * False if the command should end, because it has printed its help or `error` is set. */
bool session_start(session *run, const command_spec *spec);

/* Reports the error if there is one, releases everything, and returns the exit status. */
int session_end(session *run);
void session_release(session *run);

double seconds_now(void);

/* These return false, so that they can end a chain of &&. */
bool fail(session *run, rowfit_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool out_of_memory(session *run);

/* Loads the first argument. Data is then read for it, if there is an `input`. */
bool load_model(session *run, rowfit_input_options *input, rowfit_model **model);

/* Refuses an output that is also an input, or that cannot be written. NULL is no output, and no input. */
bool check_output(session *run, const char *output, const char *const *other_inputs, size_t other_count);

/* A user's text, escaped for printing. The result of show() lasts until the end of its expression. */
typedef struct {
    char text[256];
} shown;

shown show(const char *word);

bool has_extension(const char *path, const char *extension);

/* Standard input counts as a pipe, and NULL does not. */
bool is_pipe(const char *path);

/* `-o FILE`, for commands whose results go to standard output by default. */
extern const rowfit_option_table output_flag_table;

typedef struct {
    const char *name, *usage, *about;
    void (*run)(session *run);
} subcommand;

/* Runs the one that the next word names, or lists them. `choices` ends with a zeroed one. */
void run_subcommand(session *run, const char *example, const char *placeholder, const subcommand *choices);

void command_train(session *run);
void command_predict(session *run);
void command_transform(session *run);
void command_eval(session *run);
void command_recommend(session *run);
void command_similar(session *run);
void command_biclusters(session *run);
void command_embed(session *run);
void command_inspect(session *run);
void command_export(session *run);
void command_generate(session *run);
void command_launch(session *run);
void command_completion(session *run);
void command_manual(session *run);

#endif
