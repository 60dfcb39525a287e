#include "worker/front/quota.h"

#include "worker/front/token.h"

#include <stdlib.h>

struct account *quota_find(const struct quota *quota, const char *credential) {
    struct account *account;
    LIST_FOREACH(account, &quota->accounts, among_all)
        if (secrets_are_equal(account->credential, credential))
            break;
    return account;
}

struct account *quota_take(struct quota *quota, const char *credential, size_t most_for_each,
                           size_t most_in_all) {
    struct account *account = quota_find(quota, credential);
    if (quota->used >= most_in_all || (account && account->used >= most_for_each))
        return NULL;
    if (!account) {
        size_t size = strlen(credential) + 1;
        account = allocate(sizeof *account + size);
        account->quota = quota;
        memcpy(account->credential, credential, size);
        LIST_INSERT_HEAD(&quota->accounts, account, among_all);
    }
    account->used++;
    quota->used++;
    return account;
}

void drop_account(struct account **held) {
    struct account *account = take(*held);
    if (!account)
        return;
    account->quota->used--;
    if (--account->used > 0)
        return;
    LIST_REMOVE(account, among_all);
    explicit_bzero(account->credential, strlen(account->credential));
    free(account);
}
