/* Settles what the commas and semicolons of a text are, or refuses it. */
#pragma once

#include "text/scanner.h"

/* What the user says that a comma between digits is. */
typedef enum { BSV_DECIMAL_AUTO, BSV_DECIMAL_POINT, BSV_DECIMAL_COMMA } bsv_decimal;

/* Lines such as "1,5" are one number or two. What the file should hold can settle that. */
typedef enum { BSV_EXPECT_EITHER, BSV_EXPECT_COLUMNS, BSV_EXPECT_LIST } bsv_expectation;

/* From all the lines that are still to come. */
bsv_code bsv_settle_separators(bsv_scanner *scanner, bsv_decimal decimal,
                               bsv_expectation expectation, bsv_error *error);
