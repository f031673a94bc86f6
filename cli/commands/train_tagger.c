#include <inttypes.h>
#include <stdio.h>

#include "commands/training.h"

typedef struct {
    training base;
    rowfit_perceptron_options options;
    rowfit_template_options templates;
} tagger_training;

static bool read_shard(session *run, const training *job, const char *const *paths, size_t count,
                       rowfit_sentences **sentences)
{
    return rowfit_sentences_read_share(run->cluster, paths, count, &job->input, sentences, &run->error) == ROWFIT_OK;
}

static void read_and_train(session *run, training *job)
{
    const tagger_training *own = (const tagger_training *)job;
    rowfit_sentences *sentences = NULL, *valid = NULL;
    if (read_shard(run, job, run->arguments, run->argument_count, &sentences) &&
        (!job->valid || read_shard(run, job, &job->valid, 1, &valid))) {
        uint64_t counts[2] = {rowfit_sentences_count(sentences), rowfit_sentences_tokens(sentences)};
        if (end_loading(run, job, counts))
            fprintf(stderr, "sentences: %" PRIu64 ", tokens: %" PRIu64 ", tags: %" PRIu64 " (%.2f s)\n", counts[0],
                    counts[1], rowfit_sentences_tags(sentences), job->load_seconds);
        rowfit_tagger_train(run->context, sentences, valid, &own->options, &own->templates, &job->options, &job->model,
                            &run->error);
    }
    rowfit_sentences_free(sentences);
    rowfit_sentences_free(valid);
}

void train_tagger(session *run)
{
    tagger_training job = {.base.train = read_and_train};
    const flag_group groups[] = {
        {"Model", rowfit_perceptron_option_table(), &job.options},
        {"Features", rowfit_template_option_table(), &job.templates},
        {"Training", rowfit_train_option_table(), &job.base.options},
        {NULL, &valid_flag_table, &job.base.valid},
        {"Input", rowfit_input_option_table(), &job.base.input},
    };
    const command_spec spec = {
        .name = "train tagger",
        .usage = "DATA... -o MODEL",
        .about =
            "Learns to tag the tokens of sentences, from CoNLL-U or from columns: a token a line, with its word first\n"
            "and its tag last, and a blank line after each sentence.",
        .example = "rowfit train tagger train.conllu -o pos.rowfit",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = not_for_sentences,
    };
    bool has_started = session_start(run, &spec);
    job.base.model_inputs[0] = job.templates.features;
    job.base.start = job.options.from;
    run_training(run, &job.base, has_started, "epoch");
}
