#include "run/other_files.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/stage_values.h"
#include "run/json.h"

static const char *option_of(const bsv_problem *problem, int input) {
    return input < BSV_FIRST_STAGE_INPUT ? problem->operation->operands[input].option
                                         : bsv_stage_input_name(input);
}

json_t *bsv_other_files_of(const bsv_input *input) {
    const bsv_problem *problem = bsv_input_problem(input);
    json_t *all = json_object();
    for (BSV_EACH_INPUT(i, problem)) {
        const bsv_operand_source source = bsv_input_source(input, i);
        const bsv_file *file =
            source.names_file ? bsv_files_find(bsv_input_files(input), source.file) : NULL;
        char path[PATH_MAX];
        if (file && realpath(file->name, path))
            all = bsv_json_set(all, option_of(problem, i),
                               json_pack("{s:o, s:o, s:I}", "name", bsv_json_text(file->name),
                                         "path", bsv_json_text(path), "version",
                                         (json_int_t)bsv_version_of_stamp(&file->stamp)));
    }
    return all;
}

bsv_code bsv_compare_other_files(const bsv_result_file *output, json_t *others, const char *whose,
                                 bsv_error *error) {
    json_t *recorded = bsv_json_recorded(bsv_result_file_record(output), "other_files");
    bsv_code code = BSV_SUCCESS;
    for (void *at = json_object_iter(recorded); at && code == BSV_SUCCESS;
         at = json_object_iter_next(recorded, at)) {
        const json_t *old = json_object_iter_value(at),
                     *now = json_object_get(others, json_object_iter_key(at));
        if (now && bsv_json_integer_at(old, "version") != bsv_json_integer_at(now, "version"))
            code = BSV_FAIL(error, BSV_INVALID,
                            "%s, which --%s names, has another size or time for %s than for %s; if "
                            "it was only copied or touched, add --trust-input",
                            bsv_json_text_at(now, "name"), json_object_iter_key(at), whose,
                            bsv_result_file_name(output));
    }
    json_decref(recorded);
    return code;
}

bsv_code bsv_check_other_file(const char *option, const json_t *file, bsv_error *error) {
    const char *name = bsv_json_text_at(file, "name"), *path = bsv_json_text_at(file, "path");
    struct stat now, old;
    if (stat(name, &now) != 0 || stat(path, &old) != 0 ||
        (now.st_dev == old.st_dev && now.st_ino == old.st_ino))
        return BSV_SUCCESS;
    return BSV_FAIL(
        error, BSV_INVALID,
        "its --%s was read from %s, and here %s is another file; give --%s to say which to use",
        option, path, name, option);
}

bsv_code bsv_refuse_array_over_files(const bsv_input *input, bsv_error *error) {
    const bsv_problem *problem = bsv_input_problem(input);
    for (BSV_EACH_INPUT(i, problem)) {
        const bsv_operand_source source = bsv_input_source(input, i);
        const bsv_shape *own = &problem->operands[i].batch;
        if (source.names_file && own->rank == bsv_input_batch_shape(input)->rank &&
            own->dims[0] > 1)
            return BSV_FAIL(error, BSV_INVALID,
                            "%s: %s differs from one file of the input to the next, so it does not "
                            "go with --append; store each part in its own file",
                            source.file, source.path);
    }
    return BSV_SUCCESS;
}
