/*
 * Two accounts on libpmemobj. `bank open POOL` makes them, `bank pay POOL` moves money and keeps
 * a receipt, and `bank audit POOL` checks the books. -DBUG=1 and -DBUG=2 each plant a bug.
 */
#include <assert.h>
#include <libpmemobj.h>
#include <string.h>

#ifndef BUG
#define BUG 0
#endif

enum { TOTAL = 100, PAYMENT = 30 };

struct receipt {
    long padding[8]; /* so that the amount does not share a line with the allocator's header */
    long amount;
};

struct bank {
    long alice;
    long padding[8];
    long bob;
    PMEMoid receipt;
};

static int write_receipt(PMEMobjpool *pool, void *memory, void *unused)
{
    (void)unused;
    struct receipt *receipt = memory;
    receipt->amount = PAYMENT;
    if (BUG != 2)
        pmemobj_persist(pool, &receipt->amount, sizeof receipt->amount);
    return 0;
}

static void pay(PMEMobjpool *pool, struct bank *bank)
{
    pmemobj_tx_begin(pool, NULL, TX_PARAM_NONE);
    pmemobj_tx_add_range_direct(&bank->alice, sizeof bank->alice);
    bank->alice -= PAYMENT;
    if (BUG != 1)
        pmemobj_tx_add_range_direct(&bank->bob, sizeof bank->bob);
    bank->bob += PAYMENT;
    pmemobj_tx_commit();
    pmemobj_tx_end();
    pmemobj_alloc(pool, &bank->receipt, sizeof(struct receipt), 1, write_receipt, NULL);
}

static void audit(const struct bank *bank)
{
    assert(bank->alice + bank->bob == TOTAL);
    const struct receipt *receipt = pmemobj_direct(bank->receipt);
    assert(!receipt || receipt->amount == PAYMENT);
}

int main(int count, char **arguments)
{
    assert(count == 3);
    int is_new = strcmp(arguments[1], "open") == 0;
    PMEMobjpool *pool = is_new ? pmemobj_create(arguments[2], "bank", PMEMOBJ_MIN_POOL, 0600)
                               : pmemobj_open(arguments[2], "bank");
    assert(pool);
    struct bank *bank = pmemobj_direct(pmemobj_root(pool, sizeof *bank));
    assert(bank);
    if (is_new)
        pmemobj_memcpy_persist(pool, &bank->alice, &(long){TOTAL}, sizeof bank->alice);
    else if (strcmp(arguments[1], "pay") == 0)
        pay(pool, bank);
    else
        audit(bank);
    pmemobj_close(pool);
    return 0;
}
