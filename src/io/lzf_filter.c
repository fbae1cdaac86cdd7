#include "io/lzf_filter.h"

#if BSV_WITH_LZF
#include <hdf5.h>
#include <limits.h>
#include <lzf.h>

/* h5py stores the bytes of a chunk as the filter's third parameter. Returns 0 on a failure. */
static size_t expand(unsigned flags, size_t count, const unsigned parameters[], size_t bytes,
                     size_t *capacity, void **chunk) {
    if (!(flags & H5Z_FLAG_REVERSE) || count < 3 || parameters[2] == 0 || bytes == 0 ||
        bytes > UINT_MAX)
        return 0;
    const unsigned room =
        parameters[2] > UINT_MAX - 4 ? UINT_MAX : parameters[2] + 4; /* for a checksum */
    void *expanded = H5allocate_memory(room, false);
    const unsigned size = expanded ? lzf_decompress(*chunk, (unsigned)bytes, expanded, room) : 0;
    if (size < parameters[2]) {
        H5free_memory(expanded);
        return 0;
    }
    H5free_memory(*chunk);
    *chunk = expanded;
    *capacity = room;
    return size;
}

bool bsv_register_lzf(void) {
    const H5Z_class2_t filter = {H5Z_CLASS_T_VERS, BSV_LZF_FILTER, .decoder_present = 1,
                                 .name = "lzf", .filter = expand};
    return H5Zregister(&filter) >= 0;
}
#else
bool bsv_register_lzf(void) {
    return true;
}
#endif
