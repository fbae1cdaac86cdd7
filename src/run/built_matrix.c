#include "run/built_matrix.h"

#include <stdlib.h>

#include "cpu/builder.h"

bsv_code bsv_read_built_matrix(const bsv_input *input, int operand, int64_t item,
                               double complex *values, bsv_error *error) {
    const bsv_problem *problem = bsv_input_problem(input);
    if (!problem->stages.builds && !problem->stages.groups)
        return bsv_input_read_matrix(input, operand, item, values, error);
    bsv_item_room room;
    bsv_code code = bsv_item_room_make(input, &room, error);
    if (code == BSV_SUCCESS)
        code = bsv_input_read(input, item, &room.item, room.scratch, error);
    if (code == BSV_SUCCESS)
        code = bsv_build_one_matrix(problem, &room.item, operand, values, error);
    free(room.scratch);
    return code;
}
