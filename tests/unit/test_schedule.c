/* Two ranks of equal speed on different nodes, played in turns by one thread. The source is
 * included so that rank 0 can serve one request at a time. */
#include <string.h>

#include "run/schedule.c" /* NOLINT(bugprone-suspicious-include) */
#include "testing.h"

/* The one message that can be on its way to each rank. */
static struct {
    char data[sizeof(request)];
    size_t bytes;
} mailboxes[2];

void bsv_world_send(int rank, const void *data, size_t bytes) {
    assert_int_equal(mailboxes[rank].bytes, 0);
    memcpy(mailboxes[rank].data, data, bytes);
    mailboxes[rank].bytes = bytes;
}

int bsv_world_try_receive(int rank, void *data, size_t bytes) {
    const int sender = rank == BSV_ANY_RANK ? 1 : rank, receiver = 1 - sender;
    if (mailboxes[receiver].bytes == 0)
        return BSV_ANY_RANK;
    memcpy(data, mailboxes[receiver].data, bytes);
    mailboxes[receiver].bytes = 0;
    return sender;
}

void bsv_world_send_data(int rank, const void *data, size_t bytes) {
    fail_msg("%zu bytes at %p were sent to rank %d", bytes, data, rank);
}

void bsv_world_receive_data(int rank, void *data, size_t bytes) {
    fail_msg("%zu bytes for %p were awaited from rank %d", bytes, data, rank);
}

static bool refuse_piece(void *context, bsv_piece piece, const void *data) {
    (void)context, (void)piece, (void)data;
    return false;
}

static const bsv_world worlds[2] = {{.rank = 0, .size = 2}, {.rank = 1, .size = 2}};
static bsv_schedule ranks[2];

/* Rank 0 answers whenever rank 1 waits. */
void bsv_world_pause(void) {
    int others = 1;
    serve_one(&ranks[0], &(bsv_receiver){.take = refuse_piece}, &others);
}

static void play(int64_t total, int64_t block_items) {
    memset(mailboxes, 0, sizeof mailboxes);
    for (int rank = 0; rank < 2; rank++) {
        ranks[rank] = (bsv_schedule){
            .world = &worlds[rank], .total = total, .block_items = block_items, .workers = 1};
        bsv_schedule_start(&ranks[rank]);
    }
    ranks[1].allotment.start = INFINITY; /* so that the job is short, on any machine */
    bsv_block blocks[2] = {{0}};
    int64_t left = total;
    do {
        for (int rank = 0; rank < 2; rank++) {
            bsv_schedule_next(&ranks[rank], blocks[rank].count, &blocks[rank]);
            left -= blocks[rank].count;
        }
        bsv_world_pause();
        const bsv_block *hand = ranks[1].allotment.in_hand;
        const int64_t in_hand = hand[0].count + hand[1].count, slack = 2 * block_items;
        assert_true(in_hand <= left / 4 + slack);
        if (left < total - 10 * block_items)
            assert_true(in_hand >= left / 8 - slack);
    } while (blocks[0].count > 0 || blocks[1].count > 0);
    assert_int_equal(left, 0);
}

static void a_rank_holds_a_quarter_to_a_half_of_its_share_throughout(void **state) {
    (void)state;
    play(40400, 23);
    play(10007, 1);
    play(5000000, 4096);
    play(3, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_holds_a_quarter_to_a_half_of_its_share_throughout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
