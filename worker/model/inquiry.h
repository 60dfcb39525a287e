/* inquiry.h: a call's request to the provider, and the hearing of its answer. The provider is read
 * no faster than the caller reads. */
#pragma once
#include "worker/model/call.h"

/* Leads to model_call_end, perhaps at once. `body` is the caller's. */
void inquiry_begin(struct model_call *call, struct slice body);
/* Sends what may be sent of a stream, and reads on if that was all. */
void inquiry_pass_on(struct model_call *call);
/* Hangs up on a provider that has not finished, which stops it. */
void inquiry_stop(struct model_call *call);
