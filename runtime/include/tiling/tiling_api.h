// Of the toolkit's tiling library, only the platform is here: the rest serves Cube and high-level calls.
#pragma once

#include "tiling/platform/platform_ascendc.h"
