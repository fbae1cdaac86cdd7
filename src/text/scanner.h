/* Reads a text as lines of numbers, in the forms that people and programs save. docs/import.md
 * lists the forms. */
#pragma once

#include <stdint.h>

#include "text/document.h"
#include "text/number.h"

/* A place in a document. It owns nothing, so a copy can be used to look ahead. */
typedef struct {
    const char *start, *stop; /* the whole of the current line, without its line end */
    const char *at, *end;     /* what is left of its data, which end before any comment */
    const char *comment;      /* the mark that starts the line's comment, or `stop` */
    const char *next;         /* the start of the next line */
    int64_t line;             /* the number of the current line, counted from 1 */
    int fields;               /* how many numbers have been taken from this line */

    bsv_number_style style;
    bool by_semicolons; /* a semicolon must stand between any two numbers */
    bool has_tabs;      /* tabs stand between some numbers of the text */
} bsv_scanner;

/* Returns a scanner that stands before the document's first line. */
bsv_scanner bsv_scanner_start(const bsv_document *document);

/* Moves to the next line, whatever it holds. Returns false at the end of the text. */
bool bsv_scanner_step(bsv_scanner *scanner);

/* Moves to the next line that has data, which is anything but blanks, separators and a comment.
 * Returns false at the end of the text. */
bool bsv_scanner_next_line(bsv_scanner *scanner);

/* Moves to the end of the text, and returns how many lines with data it passed. */
int64_t bsv_scanner_count_lines(bsv_scanner *scanner);

/* Whether the current line has a field left, which may still turn out not to be a number. */
static inline bool bsv_scanner_has_number(const bsv_scanner *scanner) {
    return scanner->at < scanner->end;
}

/* Reads the line's next number into `*value`, and moves past the separator after it. `*is_complex`
 * is set to true if the number is written with an imaginary part, and is left alone otherwise.
 * Error messages name the line. */
bsv_code bsv_scanner_number(bsv_scanner *scanner, double complex *value, bool *is_complex,
                            bsv_error *error);

/* Reads the line's next number, which must exist and be real. `what` names the number in an error
 * message, as in "the row count". */
bsv_code bsv_scanner_real(bsv_scanner *scanner, const char *what, double *value, bsv_error *error);

/* Reads the line's next number, which must be an integer from `least` to `most`. `what` names the
 * number in an error message. */
bsv_code bsv_scanner_integer(bsv_scanner *scanner, const char *what, int64_t least, int64_t most,
                             int64_t *value, bsv_error *error);

/* Refuses the current line if it has a field left. */
bsv_code bsv_scanner_end_line(const bsv_scanner *scanner, bsv_error *error);

/* Returns how many bytes of the field at `at` an error message should quote. */
int bsv_scanner_quoted_length(const bsv_scanner *scanner, const char *at);

/* Sets `*error` to a printf-style message that starts with the line's number, and returns
 * BSV_INVALID. */
bsv_code bsv_scanner_fail(const bsv_scanner *scanner, bsv_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
