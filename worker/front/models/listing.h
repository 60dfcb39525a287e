/* listing.h: the result of CALL_MODEL_LIST, in the shape that the client's SDK reads. */
#pragma once
#include "worker/front/models/relay.h"

model_writer model_listing_write_all, model_listing_write_one;
