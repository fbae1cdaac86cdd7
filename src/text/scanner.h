/* Lines of numbers, as people and programs save them. docs/import.md lists the forms. */
#pragma once

#include <stdint.h>

#include "text/document.h"
#include "text/number.h"

typedef struct {
    const char *start, *stop; /* the whole of the current line, without its line end */
    const char *at, *end;     /* what is left of its data, which end before any comment */
    const char *comment;      /* its mark, or `stop` */
    const char *next;         /* the line after it */
    int64_t line;             /* from 1 */
    int fields;               /* taken from this line */

    bsv_number_style style;
    bool by_semicolons; /* one must then stand between any two numbers */
    bool has_tabs;      /* between some numbers */
} bsv_scanner;

bsv_scanner bsv_scanner_start(const bsv_document *document);

/* Moves to the next line, whatever it holds. False at the end. */
bool bsv_scanner_step(bsv_scanner *scanner);

/* Moves to the next line that has data. False at the end. */
bool bsv_scanner_next_line(bsv_scanner *scanner);

/* Moves to the end, and returns how many lines with data that passed. */
int64_t bsv_scanner_count_lines(bsv_scanner *scanner);

static inline bool bsv_scanner_has_number(const bsv_scanner *scanner) {
    return scanner->at < scanner->end;
}

/* Messages name the line. `*is_complex` is set if the number is written with an imaginary part. */
bsv_code bsv_scanner_number(bsv_scanner *scanner, double complex *value, bool *is_complex,
                            bsv_error *error);

/* `what` names it in a message. */
bsv_code bsv_scanner_real(bsv_scanner *scanner, const char *what, double *value, bsv_error *error);
bsv_code bsv_scanner_integer(bsv_scanner *scanner, const char *what, int64_t least, int64_t most,
                             int64_t *value, bsv_error *error);

/* Refuses a line that goes on. */
bsv_code bsv_scanner_end_line(const bsv_scanner *scanner, bsv_error *error);

/* How much of the field at `at` a message quotes. */
int bsv_scanner_quoted_length(const bsv_scanner *scanner, const char *at);

/* A failure whose message starts with the line. */
bsv_code bsv_scanner_fail(const bsv_scanner *scanner, bsv_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
