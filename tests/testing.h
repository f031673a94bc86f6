/* What the C tests share. */
#ifndef RF_TESTS_TESTING_H
#define RF_TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>
#include <rowfit/rowfit.h>

#include "base/context.h"
#include "base/memory.h"

/* cmocka's own failure does not return either, but static analysis cannot tell. */
#define require(condition) ((condition) ? (void)0 : (_assert_true(0, #condition, __FILE__, __LINE__), abort()))
#define require_ok(call) require((call) == ROWFIT_OK)

/* A seeded generator that owes nothing to the one under test. */
static inline uint32_t draw(uint64_t *seed, uint32_t below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * below >> 32);
}

static inline float draw_signed(uint64_t *seed)
{
    return (float)draw(seed, 1 << 24) / (1 << 23) - 1;
}

static inline rowfit_context *context_with(int64_t threads)
{
    rowfit_context_options options;
    rowfit_context *context = NULL;
    rowfit_context_options_init(&options, sizeof options);
    options.threads = threads;
    require_ok(rowfit_context_create(&options, &context, NULL));
    return context;
}

#endif
