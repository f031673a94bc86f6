/* The options of lists of items. */
#include <rowfit/mf.h>

#include "base/options.h"
#include "data/strings.h"

static const rowfit_mf_recommend_options defaults = {.size = sizeof defaults, .top = 10, .min_count = ROWFIT_AUTO};

static const char *const orders[] = {"blend", "rating", NULL};

static const rowfit_option rows[] = {
    {.name = "top",
     .letter = 'n',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_mf_recommend_options, top),
     .min = 1,
     .max = RF_MAX_STRINGS,
     .help = "items in each list"},
    {.name = "include-seen",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_mf_recommend_options, include_seen),
     .help = "also list items that the user has rated or bought"},
    {.name = "min-count",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_mf_recommend_options, min_count),
     .min = 1,
     .max = UINT32_MAX,
     .automatic = "3, if enough items are left",
     .help = "list only items with at least this many training ratings"},
    {.name = "rank-by",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_mf_recommend_options, rank_by),
     .choices = orders,
     .help = "how a model of ratings ranks items: by predicted rating and popularity, or by rating alone"},
    {.name = "filter-only",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_mf_recommend_options, filter_only),
     .help = "use the ratings only to leave out seen items, not to fit users"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_mf_recommend_option_table(void)
{
    return &table;
}

void rowfit_mf_recommend_options_init(rowfit_mf_recommend_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}
