#!/usr/bin/env bash
# Fuzzes the text readers under ASan and UBSan for so many seconds (default: 600). It needs clang.
set -euo pipefail
cd "$(dirname "$0")/.."

corpus=build-fuzz/corpus
mkdir -p $corpus
clang -std=c11 -D_GNU_SOURCE -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -Iinclude -Isrc tests/unit/fuzz_text.c src/text/*.c src/formats/foreign.c \
    src/base/{error,parse,shape,system,text,types}.c -lm \
    -o build-fuzz/fuzz_text

printf '%%%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 1e0 -2\n' >$corpus/coordinate
printf '%%%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2,5\n3\n' >$corpus/array
printf 'title\r\n"1,5";2D-3;inf\r\n1+2i;(3 - 4j);1,0-100 # note\r\n' >$corpus/table
printf 'written\n1\n2\n1 2\n0 0 0 1 1 1.0 0.0\n1 0 0 1 1 0.5 0.1\n' >$corpus/wannier
printf 'tb\n1 0 0\n0 1 0\n0 0 1\n1\n1\n1\n\n0 0 0\n1 1 1.0 0.0\n\f#\n0 0 0 1 1\n2\n0 0 0\n1 0 0\n' >$corpus/shifts
printf '# type: sparse\n# rows: 2\n# columns: 2\n1 1 2.0\n1 2 -1.0\n#NV 1 3\n2 2 2.0\n' >$corpus/triplets
printf ',x,y\n0,1.500,1\xc2\xa0234\n,,\n****,\xe2\x88\x921,2\n' >$corpus/labels
printf '2\n0.0 0.5 0.0 1.0\n0.5 0.5 0.0 1.0\n' >$corpus/points
printf "\\x93NUMPY\\x01\\x00\\x37\\x00{'descr': '<f2', 'fortran_order': True, 'shape': (1,)}\\nab" >$corpus/npy
build-fuzz/fuzz_text -max_total_time="${1:-600}" -max_len=512 -timeout=5 -malloc_limit_mb=64 \
    -artifact_prefix=build-fuzz/ -verbosity=0 -print_final_stats=1 $corpus
