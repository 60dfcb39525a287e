/* home.h: where a server finds its private home, inside its sandbox. */
#pragma once

#define SANDBOX_HOME "/toolgate/home"
