#include "data/embed_settings.h"

#include <inttypes.h>

#include "base/error.h"

static rowfit_status refuse_flag(const char *flag, bool is_expected, const char *whose, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "the text was embedded %s %s, unlike %s; embed it in the same way",
                   is_expected ? "without" : "with", flag, whose);
}

rowfit_status rf_embed_settings_check(const rf_embed_settings *expected, const rf_embed_settings *own,
                                      const char *whose, rowfit_error *error)
{
    if (!expected->fingerprint || !own->fingerprint)
        return ROWFIT_OK;
    if (own->fingerprint != expected->fingerprint)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the text was embedded with other word vectors than %s; embed it with the same vectors", whose);
    if (own->pool != expected->pool)
        return refuse_flag("--pool mean", expected->pool, whose, error);
    if (own->tokenize != expected->tokenize)
        return refuse_flag("--tokenize", expected->tokenize, whose, error);
    if (own->pooled_words == expected->pooled_words)
        return ROWFIT_OK;
    if (!expected->pooled_words)
        return refuse_flag("--slots", false, whose, error);
    return rf_fail(error, ROWFIT_E_INPUT,
                   "the text was embedded without --slots %" PRIu64 ", unlike %s; embed it in the same way",
                   expected->pooled_words, whose);
}
