/* Lines of numbers, as people and programs save them. docs/import.md lists the forms. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* What a comma between digits is. */
typedef enum { BSV_DECIMAL_AUTO, BSV_DECIMAL_POINT, BSV_DECIMAL_COMMA } bsv_decimal;

/* Lines such as "1,5" are one number or two. What the file should hold can settle that. */
typedef enum { BSV_EXPECT_EITHER, BSV_EXPECT_COLUMNS, BSV_EXPECT_LIST } bsv_expectation;

/* UTF-8 in which lines end with \n alone, closed by a NUL. */
typedef struct {
    char *text;
    int64_t length;
} bsv_document;

/* Takes over `bytes`, which have room for one more. Free the text also after a failure. */
bsv_code bsv_document_decode(char *bytes, int64_t length, bsv_document *document, bsv_error *error);

typedef struct {
    const char *at, *end; /* what is left of the current line, without its comment */
    const char *next;     /* the line after it */
    int64_t line;         /* from 1 */
    bool decimal_comma, by_semicolons;
    int fields; /* taken from this line */
} bsv_scanner;

bsv_scanner bsv_scanner_start(const bsv_document *document);

/* Moves to the next line that holds anything. False at the end. */
bool bsv_scanner_next_line(bsv_scanner *scanner);

/* Moves to the end, and returns how many such lines that passed. */
int64_t bsv_scanner_count_lines(bsv_scanner *scanner);

/* Passes over leading lines that are words and not data. */
bsv_code bsv_scanner_skip_titles(bsv_scanner *scanner, bsv_error *error);

/* Settles the separators from all the lines that are still to come. */
bsv_code bsv_scanner_find_style(bsv_scanner *scanner, bsv_decimal decimal,
                                bsv_expectation expectation, bsv_error *error);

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

/* A failure whose message starts with the line. */
bsv_code bsv_scanner_fail(const bsv_scanner *scanner, bsv_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
