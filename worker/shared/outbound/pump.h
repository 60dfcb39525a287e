/* pump.h: runs libcurl's transfers on the default event loop, and keeps its idle connections. */
#pragma once
#include <curl/curl.h>

/* `after_work` is called from the loop each time libcurl has done some and returned. */
CURLM *pump_start(void (*after_work)(void));
/* Every easy handle needs this once. */
void pump_adopt(CURL *easy);
