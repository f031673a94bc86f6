/* A compression format. Its files are a run of members, each of which starts with its magic bytes. */
#ifndef RF_IO_DECODER_H
#define RF_IO_DECODER_H

#include <stddef.h>

#include <rowfit/base.h>

/* Decoding advances both pointers, and lowers both sizes. Neither size exceeds 2^30. */
typedef struct {
    char *in, *out;
    size_t in_size, out_size;
} rf_decoder_buffers;

typedef enum {
    RF_MEMBER_CONTINUES, /* The input is used up, or the output is full. */
    RF_MEMBER_ENDED,     /* Its checks have passed, and the input starts just after it. */
    RF_MEMBER_DAMAGED
} rf_member_state;

typedef struct {
    const char *name;
    rowfit_text magic;
    void *(*create)(void); /* NULL if memory runs out. */
    void (*destroy)(void *state);
    void (*start_member)(void *state);
    rf_member_state (*decode)(void *state, rf_decoder_buffers *buffers);
} rf_decoder;

extern const rf_decoder rf_gzip_decoder;

#endif
