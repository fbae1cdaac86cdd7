#include "api/site.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "cpu/steps.h"

static bsv_code run_on_gpu(void *device, const bsv_step *step, bsv_error *error) {
    const bsv_site *site = device;
    return site->backend->run_step(site->gpu, step, site->stream, error);
}

bsv_queue bsv_site_queue(const bsv_site *site, bsv_error *error) {
    if (!site->backend)
        return bsv_threaded_queue(&site->threads, error);
    return (bsv_queue){run_on_gpu, .device = (void *)site, .is_gpu = true, .error = error};
}

bsv_code bsv_site_copy(const bsv_site *site, void *to, const void *from, int64_t bytes,
                       bsv_error *error) {
    if (bytes == 0)
        return BSV_SUCCESS;
    if (!site->backend) {
        memcpy(to, from, (size_t)bytes);
        return BSV_SUCCESS;
    }
    BSV_TRY(site->backend->wait(site->gpu, site->stream, error));
    return site->backend->copy(to, from, bytes, error);
}

bsv_code bsv_buffer_reserve(bsv_buffer *buffer, const bsv_site *site, int64_t bytes,
                            bsv_error *error) {
    if (bytes == 0 ||
        (buffer->bytes >= bytes && buffer->backend == site->backend && buffer->gpu == site->gpu))
        return BSV_SUCCESS;
    bsv_buffer_free(buffer);
    void *memory = NULL;
    BSV_TRY(site->backend ? site->backend->allocate(site->gpu, bytes, &memory, error)
                          : bsv_allocate(bytes, &memory, error));
    *buffer = (bsv_buffer){memory, bytes, site->backend, site->gpu};
    return BSV_SUCCESS;
}

void bsv_buffer_free(bsv_buffer *buffer) {
    if (buffer->backend && buffer->memory)
        buffer->backend->free(buffer->gpu, buffer->memory);
    else
        free(buffer->memory);
    *buffer = (bsv_buffer){0};
}
