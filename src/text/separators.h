/* Decides whether the commas of a text are decimal marks, separate numbers or group thousands, and
 * refuses a text that is ambiguous. */
#pragma once

#include "text/scanner.h"

/* The decimal mark, as --decimal gives it. */
typedef enum { BSV_DECIMAL_AUTO, BSV_DECIMAL_POINT, BSV_DECIMAL_COMMA } bsv_decimal;

/* What the file should hold. This can settle whether a line such as "1,5" is two numbers, as is
 * likely in a table of columns, or one number, as is likely in a list. */
typedef enum { BSV_EXPECT_EITHER, BSV_EXPECT_COLUMNS, BSV_EXPECT_LIST } bsv_expectation;

/* Sets the scanner's `style`, `by_semicolons` and `has_tabs` from all the lines after the current
 * one. The scanner does not move. */
bsv_code bsv_settle_separators(bsv_scanner *scanner, bsv_decimal decimal,
                               bsv_expectation expectation, bsv_error *error);
