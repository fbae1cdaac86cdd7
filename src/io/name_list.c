#include "io/name_list.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/text.h"
#include "formats/text_file.h"
#include "text/characters.h"
#include "text/natural_order.h"

bool bsv_names_many_files(const char *text) {
    return (*text == '@' || strpbrk(text, "*?[")) && access(text, F_OK) != 0;
}

const char *bsv_base_name(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

bsv_code bsv_name_list_add(bsv_name_list *list, const char *name, bsv_error *error) {
    if (list->count == list->capacity) {
        void *longer = reallocarray(list->names, 2 * (size_t)list->count + 8, sizeof *list->names);
        if (!longer)
            return BSV_OUT_OF_MEMORY(error);
        list->names = longer;
        list->capacity = 2 * list->count + 8;
    }
    if (!(list->names[list->count] = strdup(name)))
        return BSV_OUT_OF_MEMORY(error);
    list->count++;
    return BSV_SUCCESS;
}

void bsv_name_list_free(bsv_name_list *list) {
    for (int64_t i = 0; i < list->count; i++)
        free(list->names[i]);
    free(list->names);
    *list = (bsv_name_list){0};
}

/* A folder that cannot be read ends the search, because its files would silently be missing. */
static int stops_at(const char *folder, int cause) {
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

static bsv_code search(const char *pattern, glob_t *found, bsv_error *error) {
    const int outcome = glob(pattern, GLOB_NOSORT, stops_at, found);
    if (outcome == GLOB_NOSPACE)
        return BSV_OUT_OF_MEMORY(error);
    if (outcome == GLOB_ABORTED)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot read a folder of %s", pattern);
    return BSV_SUCCESS;
}

static bsv_code refuse_output(const char *pattern, const char *output, bsv_error *error) {
    const char *base = bsv_base_name(pattern);
    char partial[PATH_MAX] = "", folder[PATH_MAX] = "";
    bsv_append(partial, sizeof partial, "%s.partial", bsv_base_name(output));
    bsv_append(folder, sizeof folder, "%.*s.", (int)(bsv_base_name(output) - output), output);
    if (fnmatch(base, bsv_base_name(output), FNM_PERIOD) != 0 &&
        fnmatch(base, partial, FNM_PERIOD) != 0)
        return BSV_SUCCESS;
    char folders[PATH_MAX] = "";
    bsv_append(folders, sizeof folders, "%.*s.", (int)(base - pattern), pattern);
    glob_t found = {0};
    bsv_code code = search(folders, &found, error);
    for (size_t i = 0; code == BSV_SUCCESS && i < found.gl_pathc; i++)
        if (bsv_same_file(found.gl_pathv[i], folder))
            code = BSV_FAIL(error, BSV_INVALID,
                            "the pattern %s matches the output %s, or its partial file; write that "
                            "elsewhere, or narrow the pattern",
                            pattern, output);
    globfree(&found);
    return code;
}

static bsv_code add_matches(bsv_name_list *list, const char *pattern, bsv_error *error) {
    glob_t found = {0};
    bsv_code code = search(pattern, &found, error);
    if (code == BSV_SUCCESS && found.gl_pathc == 0)
        code = BSV_FAIL(error, BSV_INVALID, "no file matches the pattern %s", pattern);
    bsv_sort_naturally(found.gl_pathv, (int64_t)found.gl_pathc);
    for (size_t i = 0; code == BSV_SUCCESS && i < found.gl_pathc; i++)
        code = bsv_name_list_add(list, found.gl_pathv[i], error);
    globfree(&found);
    return code;
}

/* Returns the name in a line, which it changes. Blanks and quotes around a name, and a line that
 * starts with #, are dropped, unless a file is really called so. */
static const char *name_in(char *line) {
    char *end = line + strlen(line), *start = line + (bsv_skip_blanks(line, end) - line);
    const bool is_plain = start == line && !strchr("#\"'", *line) && !bsv_blank_at(end - 1);
    if (is_plain || access(line, F_OK) == 0)
        return line;
    while (end > start && bsv_blank_at(end - 1))
        *--end = '\0';
    if (end - start >= 2 && strchr("\"'", *start) && end[-1] == *start) {
        end[-1] = '\0';
        return start + 1;
    }
    return *start == '#' ? "" : start;
}

static bsv_code add_lines(bsv_name_list *list, const char *file, bsv_error *error) {
    const int64_t before = list->count;
    bsv_document document;
    bsv_code code = bsv_read_text_file(file, 0, &document, error);
    char *rest = NULL;
    for (char *line = code == BSV_SUCCESS ? strtok_r(document.text, BSV_LINE_ENDS, &rest) : NULL;
         line && code == BSV_SUCCESS; line = strtok_r(NULL, BSV_LINE_ENDS, &rest)) {
        const char *name = name_in(line);
        if (*name)
            code = bsv_name_list_add(list, name, error);
    }
    free(document.text);
    if (code == BSV_SUCCESS && list->count == before)
        return BSV_FAIL(error, BSV_INVALID, "the list %s names no file; expected one in each line",
                        file);
    return code;
}

bsv_code bsv_name_list_expand(bsv_name_list *list, const char *text, const char *output,
                              bsv_error *error) {
    if (!bsv_names_many_files(text))
        return bsv_name_list_add(list, text, error);
    if (*text == '@')
        return add_lines(list, text + 1, error);
    if (output)
        BSV_TRY(refuse_output(text, output, error));
    return add_matches(list, text, error);
}
