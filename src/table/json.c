#include "table/json.h"

#include <setjmp.h>

#include <yajl/yajl_parse.h>

#include "base/memory.h"
#include "base/text.h"
#include "io/lines.h"

enum { DEEPEST = 256, MOST_BLOCKS = 16 }; /* YAJL holds 7 blocks at most. */

typedef struct {
    const rf_json_visitor *visitor;
    rowfit_error *error;
    rowfit_status status;
    size_t depth;
    bool is_wanted;
    rf_json_value value;
    rf_list_cell list;

    /* YAJL does not check its allocations. So one that fails never returns, and all are freed from here. */
    jmp_buf out_of_memory;
    void *blocks[MOST_BLOCKS];
} parser;

static void **place_of(parser *own, const void *block)
{
    size_t at = 0;
    while (at < MOST_BLOCKS && own->blocks[at] != block)
        at++;
    return at < MOST_BLOCKS ? own->blocks + at : NULL;
}

static void *reallocate(void *data, void *block, size_t size)
{
    void **place = place_of(data, block);
    void *grown = place ? realloc(block, RF_MAX(size, 1)) : NULL;
    if (!grown)
        longjmp(((parser *)data)->out_of_memory, 1);
    return *place = grown;
}

static void *allocate(void *data, size_t size)
{
    return reallocate(data, NULL, size);
}

static void deallocate(void *data, void *block)
{
    void **place = place_of(data, block);
    if (place)
        *place = NULL;
    free(block);
}

static int set_status(parser *own, rowfit_status status)
{
    return (own->status = status) == ROWFIT_OK;
}

static int refuse_line(parser *own)
{
    return set_status(own, rf_fail(own->error, ROWFIT_E_INPUT, "the line holds no JSON object"));
}

static int deliver(parser *own)
{
    return !own->is_wanted || set_status(own, own->visitor->value(own->visitor->data, &own->value, own->error));
}

static int add_scalar(parser *own, rowfit_text text)
{
    if (own->depth == 0)
        return refuse_line(own);
    if (own->depth == 1) {
        own->value.text = text;
        return deliver(own);
    }
    own->value.items++;
    return !own->is_wanted || own->value.is_nested || rf_list_cell_add(&own->list, text) ||
           set_status(own, rf_out_of_memory(own->error));
}

static int on_null(void *data)
{
    return add_scalar(data, rf_text(""));
}

static int on_boolean(void *data, int value)
{
    return add_scalar(data, rf_truth_text(value));
}

static int on_number(void *data, const char *digits, size_t size)
{
    parser *own = data;
    own->value.has_fractions = own->value.has_fractions || (own->depth > 1 && memchr(digits, '.', size));
    return add_scalar(own, (rowfit_text){digits, size});
}

static int on_string(void *data, const unsigned char *bytes, size_t size)
{
    ((parser *)data)->value.has_text = true;
    return add_scalar(data, (rowfit_text){size > 0 ? (const char *)bytes : "", size});
}

static int on_key(void *data, const unsigned char *bytes, size_t size)
{
    parser *own = data;
    if (own->depth > 1)
        return true;
    own->value = (rf_json_value){.text = {"", 0}};
    own->list.size = 0;
    const rowfit_text key = {size > 0 ? (const char *)bytes : "", size};
    return set_status(own, own->visitor->key(own->visitor->data, key, &own->is_wanted, own->error));
}

static int enter(parser *own, bool is_list)
{
    if (own->depth == 0 && is_list)
        return refuse_line(own);
    if (own->depth == DEEPEST)
        return set_status(own, rf_fail(own->error, ROWFIT_E_LIMIT, "the JSON is nested more than %d deep", DEEPEST));
    own->value.is_list |= is_list;
    own->value.is_nested |= own->depth++ > 1 || !is_list;
    return true;
}

static int on_object(void *data)
{
    return enter(data, false);
}

static int on_list(void *data)
{
    return enter(data, true);
}

static int on_end(void *data)
{
    parser *own = data;
    if (--own->depth == 0)
        return set_status(own, own->visitor->end_object(own->visitor->data, own->error));
    if (own->list.size > 0 && !own->value.is_nested)
        own->value.text = (rowfit_text){own->list.bytes, own->list.size};
    return own->depth > 1 || deliver(own);
}

static rowfit_status refuse_syntax(const parser *own, yajl_handle handle, rowfit_text line)
{
    const size_t at = RF_MIN(RF_MAX(yajl_get_bytes_consumed(handle), 1) - 1, line.size);
    const rowfit_text rest = rf_text_from(line, at);
    if (rf_text_starts(rest, rf_text("NaN")) || rf_text_starts(rest, rf_text("Infinity")))
        return rf_fail(own->error, ROWFIT_E_INPUT, "JSON has no NaN or Infinity; write null for a missing value");
    const char *cause = (const char *)yajl_get_error(handle, 0, NULL, 0);
    return rf_fail(own->error, ROWFIT_E_INPUT, "this is not valid JSON at byte %zu: %.*s", at + 1,
                   (int)strcspn(cause, "\n"), cause);
}

static rowfit_status parse_lines(parser *own, rowfit_text text, uint64_t *lines)
{
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,   NULL,    on_number, on_string,
                                             on_object, on_key,     on_end, on_list, on_end};
    yajl_handle handle = yajl_alloc(&callbacks, &(yajl_alloc_funcs){allocate, reallocate, deallocate, own}, own);
    yajl_config(handle, yajl_allow_multiple_values, 1);
    while (text.size > 0) {
        const char *end = memchr(text.data, '\n', text.size);
        rowfit_text line = {text.data, end ? (size_t)(end - text.data) : text.size};
        text = rf_text_from(text, line.size + (end != NULL));
        ++*lines;
        line = rf_skip_byte_order_mark(line); /* Joined files have several. */
        const yajl_status result = yajl_parse(handle, (const unsigned char *)line.data, line.size + 1);
        if (result != yajl_status_ok)
            return result == yajl_status_error ? refuse_syntax(own, handle, line) : own->status;
        if (own->depth > 0)
            return rf_fail(own->error, ROWFIT_E_INPUT,
                           "the JSON object does not end on this line; the file is cut short, or is not JSON Lines");
    }
    return ROWFIT_OK;
}

static rowfit_status parse_guarded(parser *own, rowfit_text text, uint64_t *lines)
{
    if (setjmp(own->out_of_memory))
        return rf_out_of_memory(own->error);
    return parse_lines(own, text, lines);
}

rowfit_status rf_json_lines_parse(rowfit_text text, const rf_json_visitor *visitor, uint64_t *lines,
                                  rowfit_error *error)
{
    parser own = {visitor, .error = error};
    const rowfit_status status = parse_guarded(&own, text, lines);
    for (size_t i = 0; i < MOST_BLOCKS; i++)
        free(own.blocks[i]);
    free(own.list.bytes);
    return status;
}
