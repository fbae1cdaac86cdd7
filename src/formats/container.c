#include "formats/container.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/posix.h"

bsv_code bsv_container_add(bsv_container *self, const char *name, bsv_variable **variable,
                           bsv_error *error) {
    if ((self->count & (self->count - 1)) == 0) {
        void *longer =
            reallocarray(self->variables, 2 * (size_t)self->count + 1, sizeof **variable);
        if (!longer)
            return BSV_OUT_OF_MEMORY(error);
        self->variables = longer;
    }
    *variable = &self->variables[self->count++];
    **variable = (bsv_variable){.descriptor = -1};
    bsv_append((*variable)->name.text, sizeof(bsv_text), "%s", name);
    return BSV_SUCCESS;
}

bsv_variable *bsv_container_find(const bsv_container *self, const char *name) {
    for (int64_t i = 0; i < self->count; i++)
        if (strcmp(self->variables[i].name.text, name) == 0)
            return &self->variables[i];
    return NULL;
}

bsv_code bsv_container_check_memory(const bsv_container *self, int64_t bytes, bsv_error *error) {
    if (bytes <= self->memory_limit)
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "it cannot be read in parts, and needs %s (%lld bytes) at once, where --memory "
                    "allows %s; raise that, or save it %s",
                    bsv_bytes_text(bytes).text, (long long)bytes,
                    bsv_bytes_text(self->memory_limit).text,
                    self->is_by_matlab ? "with -v7.3" : "as CSR");
}

bsv_code bsv_variable_prepare(bsv_container *self, bsv_variable *variable, bsv_error *error) {
    if (*variable->fault.text)
        return BSV_FAIL(error, BSV_INVALID, "%s", variable->fault.text);
    if (!variable->is_prepared)
        BSV_TRY(self->prepare(self, variable, error));
    variable->is_prepared = true;
    return BSV_SUCCESS;
}

static void interleave(const bsv_variable *variable, int64_t first, int64_t count, char *buffer) {
    const int64_t size = variable->numbers.size / 2;
    for (int64_t i = 0; i < 2 * count; i++)
        memcpy(buffer + i * size, variable->parts[i % 2] + (first + i / 2) * size, (size_t)size);
}

bsv_code bsv_variable_read(bsv_container *self, const bsv_variable *variable, int64_t first,
                           int64_t count, void *buffer, bsv_error *error) {
    const int64_t size = variable->numbers.size, bytes = count * size;
    const int64_t offset = variable->numbers.offset + first * size;
    bsv_code code = BSV_SUCCESS;
    if (count == 0)
        return code;
    if (variable->parts[1]) {
        interleave(variable, first, count, buffer);
    } else if (variable->parts[0]) {
        memcpy(buffer, variable->parts[0] + first * size, (size_t)bytes);
    } else if (variable->stream) {
        pthread_mutex_lock(&self->stream_lock);
        code = self->read_stream(variable, offset, bytes, buffer, error);
        pthread_mutex_unlock(&self->stream_lock);
    } else if (!bsv_read_at(variable->descriptor, buffer, bytes, offset)) {
        code = BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read %s", self->name);
    }
    return code;
}

void bsv_container_close(bsv_container *self) {
    if (!self)
        return;
    if (self->library)
        self->close_library(self);
    for (int64_t i = 0; i < self->count; i++) {
        const bsv_variable *each = &self->variables[i];
        if (each->descriptor >= 0 && each->descriptor != self->descriptor)
            close(each->descriptor);
        free(each->memory);
    }
    close(self->descriptor);
    free(self->variables);
    free(self);
}
