#include "run/writer.h"

#include <stdlib.h>

#include "base/system.h"
#include "run/results.h"

static bsv_code write_piece(const bsv_writer *writer, bsv_piece piece, const void *data,
                            bsv_error *error) {
    if (piece.dataset == writer->marks)
        return bsv_checkpoint_add(writer->checkpoint, piece.offset, piece.bytes, data, error);
    return bsv_output_write_bytes(writer->output, (int)piece.dataset, piece.offset, piece.bytes,
                                  data, error);
}

/* Writes a forwarded piece. After a failure it discards all further pieces, because their statuses
 * could belong to results that were lost. */
static bool receive(void *context, bsv_piece piece, const void *data) {
    bsv_writer *writer = context;
    return !writer->failure.code && !write_piece(writer, piece, data, &writer->failure);
}

bsv_code bsv_writer_start(bsv_writer *writer, bool gathers, int64_t journal_bytes,
                          bsv_error *error) {
    writer->receiver = (bsv_receiver){receive, writer, NULL};
    if (gathers && writer->schedule->world->rank != 0)
        return BSV_SUCCESS;
    if (gathers)
        BSV_TRY(bsv_allocate(BSV_LARGEST_PIECE, &writer->receiver.buffer, error));
    return bsv_checkpoint_start(writer->output, writer->marks, journal_bytes, &writer->checkpoint,
                                error);
}

bsv_code bsv_writer_put_dataset(const bsv_writer *writer, int dataset, int64_t first, int64_t count,
                                const void *data, bsv_error *error) {
    const int64_t item_bytes = writer->output->extents.item_bytes[dataset];
    const bsv_piece whole = {first * item_bytes, count * item_bytes, dataset};
    if (writer->checkpoint)
        return write_piece(writer, whole, data, error);
    for (int64_t done = 0; done < whole.bytes; done += BSV_LARGEST_PIECE)
        bsv_schedule_forward(writer->schedule,
                             (bsv_piece){whole.offset + done,
                                         bsv_min(BSV_LARGEST_PIECE, whole.bytes - done), dataset},
                             (const char *)data + done);
    return BSV_SUCCESS;
}

bsv_code bsv_writer_put(const bsv_writer *writer, int64_t first, const bsv_batch *batch,
                        bsv_error *error) {
    const int status = bsv_results_status_dataset(writer->problem);
    for (int i = 0; i < writer->problem->result_count; i++)
        BSV_TRY(bsv_writer_put_dataset(writer, i, first, batch->count, batch->results[i], error));
    if (batch->residual)
        BSV_TRY(bsv_writer_put_dataset(writer, status + 1, first, batch->count, batch->residual,
                                       error));
    return bsv_writer_put_dataset(writer, status, first, batch->count, batch->status, error);
}

bsv_code bsv_writer_finish(bsv_writer *writer, bsv_error *error) {
    free(writer->receiver.buffer);
    const bsv_code code =
        writer->checkpoint ? bsv_checkpoint_finish(writer->checkpoint, error) : BSV_SUCCESS;
    if (!writer->failure.code)
        return code;
    *error = writer->failure;
    return error->code;
}
