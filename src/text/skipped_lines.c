#include "text/skipped_lines.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/size.h"
#include "text/characters.h"

#define ROW_OR_NOT                                                                                 \
    "write nan for a number that is missing, or pass over the first lines with --skip-rows N"
enum { MOST_REMEMBERED_COMMENTS = 16 };

/* A field of a line, split at every blank, comma and semicolon. */
typedef struct {
    const char *start, *stop;
} word;

static bool splits(const char *at) {
    return bsv_blank_at(at) || *at == ',' || *at == ';' || *at == '"';
}

/* Moves `*found` to the next word. Returns false if there is none before `end`. */
static bool next_word(word *found, const char *end) {
    const char *at = found->stop;
    while (at < end && splits(at))
        at += bsv_max((int64_t)bsv_blank_at(at), 1);
    found->start = at;
    while (at < end && !splits(at))
        at++;
    found->stop = at;
    return found->start < end;
}

static bool is_number(word text) {
    double complex value = 0;
    bool is_complex = false;
    return bsv_parse_number(text.start, text.stop, (bsv_number_style){0}, &value, &is_complex) ==
           text.stop;
}

static bool has_any(word text, int (*is_of_kind)(int)) {
    for (const char *at = text.start; at < text.stop; at++)
        if (is_of_kind((unsigned char)*at))
            return true;
    return false;
}

static int is_letter(int byte) {
    return isalpha(byte) || byte > 127;
}

static bool is_same(word a, word b) {
    return a.stop - a.start == b.stop - b.start &&
           strncasecmp(a.start, b.start, (size_t)(a.stop - a.start)) == 0;
}

static bool is(word text, const char *other) {
    return is_same(text, (word){other, other + strlen(other)});
}

static bool holds(word text, const char *part) {
    for (const char *at = text.start; at + strlen(part) <= text.stop; at++)
        if (strncasecmp(at, part, strlen(part)) == 0)
            return true;
    return false;
}

/* Whether the word is a spreadsheet's error value, in any language, such as #N/A, #NV, #WERT! or
 * ####. A comment differs in having a space, a lower-case letter or a number after its mark. */
static bool is_error_cell(word text) {
    return *text.start == '#' && text.stop - text.start > 1 && !has_any(text, islower) &&
           !is_number((word){text.start + 1, text.stop});
}

/* Whether the word is a name, a colon and a number, as in the spreadsheet error Err:502. */
static bool is_error_code(word text) {
    const char *colon = memchr(text.start, ':', (size_t)(text.stop - text.start));
    return colon && colon > text.start && colon + 1 < text.stop &&
           colon + 1 + bsv_digits_at(colon + 1) == text.stop;
}

/* Whether a line that begins with this word is a title. It is not if the word is a number or stands
 * for a missing one. A word that starts like a number is taken as a mistyped one, unless it is a
 * rule such as "-----". */
static bool starts_title(word text) {
    static const char *const missing[] = {"na", "n/a", "n.a.", "null", "none", "missing"};
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
        if (is(text, missing[i]))
            return false;
    const bool starts_like_number =
        strchr("0123456789+.([", *text.start) || bsv_minus_at(text.start);
    return !is_number(text) && (!starts_like_number || strncmp(text.start, "---", 3) == 0);
}

/* The counts and kinds of the words in a line. */
typedef struct {
    int words, numbers, error_cells;
    int last_numbers; /* how many numbers in a row end the line */
    bool has_letters, are_alike, begins_with_word;
} census;

static census census_of(const char *start, const char *end) {
    census found = {.are_alike = true};
    word first = {0};
    for (word each = {start, start}; next_word(&each, end); found.words++) {
        const bool numeric = is_number(each);
        if (found.words == 0) {
            first = each;
            found.begins_with_word = starts_title(each);
        }
        found.numbers += numeric;
        found.error_cells += is_error_cell(each) || is_error_code(each);
        found.last_numbers = numeric ? found.last_numbers + 1 : 0;
        found.has_letters |= !numeric && has_any(each, is_letter);
        found.are_alike &= is_same(each, first);
    }
    return found;
}

static bsv_code refuse_first_field(const bsv_scanner *line, const char *field, bsv_error *error) {
    return bsv_scanner_fail(line, error,
                            "'%.*s' is not a number, and the line could be a row; " ROW_OR_NOT
                            "; a comment starts with '# '",
                            bsv_scanner_quoted_length(line, field), field);
}

bsv_code bsv_skip_titles(bsv_scanner *scanner, bsv_error *error) {
    for (bsv_scanner line = *scanner; bsv_scanner_next_line(&line); *scanner = line) {
        const census own = census_of(line.at, line.end);
        if (!own.begins_with_word)
            break;
        /* The line may be a row like the next one, with a word in place of its first number or
         * before it. */
        bsv_scanner after = line;
        const int columns =
            bsv_scanner_next_line(&after) ? census_of(after.at, after.end).words : 0;
        if (own.last_numbers >= bsv_max(columns - 1, 1) && own.words <= columns + 1)
            return refuse_first_field(&line, line.at, error);
    }
    return BSV_SUCCESS;
}

/* The lines of one text, and the table that they surround. */
typedef struct {
    bsv_scanner first_row, last_title;
    int64_t columns;
    char separator; /* of the cells, or a space where only spaces are between them */
    int comment_count;
    word comment_keys[MOST_REMEMBERED_COMMENTS]; /* of those above the rows */
    int64_t rows_passed;
    bool is_dense; /* the user has said that the lines with numbers are the rows */
    bsv_heading *heading;
} review;

static int64_t count_of(char wanted, const char *at, const char *end) {
    int64_t count = 0;
    for (; at < end; at++)
        count += *at == wanted;
    return count;
}

/* Whether the whole line, with its comment, has as many cells as a row. A decimal comma splits a
 * cell into two words. */
static bool has_cells_of_row(const review *self, const bsv_scanner *line, int words) {
    const bool has_marks = self->first_row.style.decimal_comma;
    const int64_t cells = words - (has_marks ? count_of(',', line->start, line->stop) : 0);
    return self->columns == 0 || (cells == self->columns &&
                                  (self->separator == ' ' || count_of(self->separator, line->start,
                                                                      line->stop) >= cells - 1));
}

/* Fortran writes stars for a number that overflows its field, and fields have fixed widths. */
static bool is_row_of_stars(const review *self, const bsv_scanner *line, census own) {
    const bsv_scanner *row = &self->first_row;
    return !own.has_letters && memchr(line->at, '*', (size_t)(line->end - line->at)) &&
           (own.words > 1 || has_any((word){line->at, line->end}, isdigit) ||
            line->end - line->start == row->end - row->start);
}

static bsv_code check_title(const review *self, const bsv_scanner *line, bsv_error *error) {
    const census own = census_of(line->at, line->end);
    const bool is_ruled = strchr("-=_~", *line->at) && !own.has_letters && own.numbers == 0;
    const bool is_unlike_words =
        (!own.has_letters && !is_ruled) || (own.has_letters && own.are_alike && own.words > 1) ||
        own.error_cells == own.words || (own.numbers > 0 && self->separator != ' ');
    if (is_row_of_stars(self, line, own) ||
        (self->columns > 0 && is_unlike_words && has_cells_of_row(self, line, own.words)))
        return refuse_first_field(line, line->at, error);
    self->heading->has_title = true;
    self->heading->last_title_fields = own.words;
    self->heading->corner_is_empty = own.words == self->columns - 1 && self->separator != ' ' &&
                                     *(line->start + strspn(line->start, "\"")) == self->separator;
    return BSV_SUCCESS;
}

/* Refuses a line of separators alone, as that is how pandas writes a row of NaN. A spreadsheet's
 * empty line looks the same. It can be recognized only above a title, or below a title that is
 * itself padded with empty cells. */
static bsv_code check_empty_line(const review *self, const bsv_scanner *line, bsv_error *error) {
    const bsv_scanner *title = &self->last_title;
    const int64_t separators = count_of(self->separator, line->start, line->stop);
    const bool is_in_heading =
        line->line < title->line ||
        (line->line < self->first_row.line && title->line > 0 &&
         memchr(title->end, self->separator, (size_t)(title->stop - title->end)));
    if (self->separator == ' ' || separators == 0 || separators != self->columns - 1 ||
        is_in_heading || self->is_dense)
        return BSV_SUCCESS;
    return bsv_scanner_fail(line, error,
                            "its cells are all empty, and it could be a row; write nan in each, or "
                            "to pass over such lines give --table dense");
}

/* Returns the key of a comment, which is "rows" in "# rows: 3". Without a colon, the whole comment
 * is the key. */
static word key_of(const bsv_scanner *line) {
    const char *start = line->comment;
    while (start < line->stop && strchr("#%!/ \t", *start))
        start++;
    const char *colon = memchr(start, ':', (size_t)(line->stop - start));
    return (word){start, colon ? colon : line->stop};
}

static void take_declaration(review *self, const bsv_scanner *line, word key) {
    bsv_heading *heading = self->heading;
    const word value = {key.stop + (key.stop < line->stop), line->stop};
    word first = {value.start, value.start};
    const bool is_count = next_word(&first, value.stop) && first.stop - first.start < 10 &&
                          first.start + bsv_digits_at(first.start) == first.stop;
    if (is_count && is(key, "rows"))
        heading->rows = strtoll(first.start, NULL, 10);
    if (is_count && is(key, "columns"))
        heading->columns = strtoll(first.start, NULL, 10);
    for (word each = {value.start, value.start}; is(key, "type") && next_word(&each, value.stop);)
        if (is(each, "sparse") || is(each, "diagonal") || is(each, "permutation") ||
            is(each, "range") || holds(each, "_range"))
            heading->type_line = line->line;
    if (self->comment_count < MOST_REMEMBERED_COMMENTS && has_any(key, is_letter))
        self->comment_keys[self->comment_count++] = key;
}

/* Whether `a` and `b` have several words and agree in all but the last, as "slice 0" and "slice 1"
 * do. */
static bool are_numbered_alike(word a, word b) {
    const char *a_end = memrchr(a.start, ' ', (size_t)(a.stop - a.start));
    const char *b_end = memrchr(b.start, ' ', (size_t)(b.stop - b.start));
    return a_end && b_end && is_same((word){a.start, a_end}, (word){b.start, b_end});
}

/* Refuses a comment between two rows if it repeats the heading, as it may start a second table. */
static bsv_code check_comment_among_rows(const review *self, const bsv_scanner *line, word key,
                                         bool has_rows_below, bsv_error *error) {
    for (int i = 0; has_rows_below && i < self->comment_count; i++)
        if (is_same(key, self->comment_keys[i]) ||
            (self->rows_passed > 1 && self->rows_passed == self->columns &&
             are_numbered_alike(key, self->comment_keys[i])))
            return bsv_scanner_fail(
                line, error,
                "it repeats the heading, so a second table may begin here; save "
                "one matrix in each file, or if all rows are of one, give "
                "--table dense");
    return BSV_SUCCESS;
}

/* Whether a line that looks like a comment may be a row, as "#Error,2" may. Such a line has the
 * separators of a row, a letter straight after the #, and a number or an error in its last cell. */
static bool is_row_behind_mark(const review *self, const bsv_scanner *line, word first) {
    if (self->separator == ' ' || self->columns < 2 || bsv_scanner_has_number(line) ||
        *first.start != '#' || !is_letter((unsigned char)first.start[1]) ||
        count_of(self->separator, line->start, line->stop) != self->columns - 1)
        return false;
    const char *last = memrchr(line->start, self->separator, (size_t)(line->stop - line->start));
    return census_of(last, line->stop).numbers > 0 || last[1] == '#';
}

static bsv_code check_error_cells(const review *self, const bsv_scanner *line, bsv_error *error) {
    word first = {line->comment, line->comment};
    if (!next_word(&first, line->stop))
        return BSV_SUCCESS;
    if (is_row_behind_mark(self, line, first))
        return refuse_first_field(line, line->comment, error);
    if (!is_error_cell(first))
        return BSV_SUCCESS;
    const census whole = census_of(line->start, line->stop);
    const bool is_all_cells = whole.numbers + whole.error_cells == whole.words;
    const bool has_data = bsv_scanner_has_number(line);
    /* After numbers and a space, the # starts a remark. It may still be a cell if the line holds
     * only numbers and errors, and the first row has a comment too. */
    const bool follows_separator = has_data && !bsv_space_at(line->comment - 1);
    const bsv_scanner *row = &self->first_row;
    bool could_be_cell = is_all_cells && has_cells_of_row(self, line, whole.words);
    if (has_data)
        could_be_cell =
            follows_separator || (is_all_cells && row->comment < row->stop && !self->is_dense);
    return could_be_cell ? refuse_first_field(line, line->comment, error) : BSV_SUCCESS;
}

static char separator_of(const bsv_scanner *row) {
    if (row->by_semicolons)
        return ';';
    const size_t length = (size_t)(row->end - row->at);
    if (!row->style.decimal_comma && memchr(row->at, ',', length) && *row->at != '(')
        return ',';
    return memchr(row->at, '\t', length) ? '\t' : ' ';
}

static bsv_code check_line(review *self, const bsv_scanner *line, int64_t last_row,
                           bsv_error *error) {
    const bool is_above = line->line < self->first_row.line;
    const word all = {line->start, line->stop};
    if (is_above && holds(all, "scale factor") && has_any(all, isdigit))
        return bsv_scanner_fail(
            line, error,
            "it gives a scale factor, which the rows below lack; save the "
            "numbers themselves, or pass over the line with --skip-rows %" PRId64,
            line->line);
    if (line->comment < line->stop)
        BSV_TRY(check_error_cells(self, line, error));
    self->rows_passed += !is_above && bsv_scanner_has_number(line);
    if (bsv_scanner_has_number(line))
        return is_above ? check_title(self, line, error) : BSV_SUCCESS;
    if (line->comment == line->stop)
        return check_empty_line(self, line, error);
    if (!is_above)
        return check_comment_among_rows(self, line, key_of(line),
                                        line->line < last_row && !self->is_dense, error);
    take_declaration(self, line, key_of(line));
    return BSV_SUCCESS;
}

bsv_code bsv_check_skipped_lines(bsv_scanner top, const bsv_scanner *body, int64_t columns,
                                 bool is_dense, bsv_heading *heading, bsv_error *error) {
    *heading = (bsv_heading){0};
    review self = {*body, .columns = columns, .is_dense = is_dense, .heading = heading};
    if (body->line > top.line)
        self.last_title = *body;
    if (!bsv_scanner_next_line(&self.first_row))
        return BSV_SUCCESS;
    self.separator = separator_of(&self.first_row);
    int64_t last_row = 0;
    for (bsv_scanner row = *body; bsv_scanner_next_line(&row);)
        last_row = row.line;
    while (bsv_scanner_step(&top))
        BSV_TRY(check_line(&self, &top, last_row, error));
    return BSV_SUCCESS;
}
