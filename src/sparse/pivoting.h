/* Thresholds for pivoting. A diagonal entry is kept as the pivot if it is at least this fraction of
 * the largest in its column. The usual threshold mostly keeps the fill that was predicted, and a
 * threshold of 1 is partial pivoting. With 0, every diagonal entry is kept unless it is zero. */
#pragma once

#define BSV_DIAGONAL_PIVOTING 0.0
#define BSV_USUAL_PIVOTING 0.01
#define BSV_PARTIAL_PIVOTING 1.0
