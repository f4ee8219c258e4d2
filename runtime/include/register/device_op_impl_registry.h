#pragma once

#include "register/op_impl_registry.h"

// A tiling that a device would run on its AI CPU runs on the host here.
#define DEVICE_IMPL_OP_OPTILING(opType) IMPL_OP(opType)
