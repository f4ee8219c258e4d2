#pragma once

#include "tiling/platform/platform_ascendc.h"

namespace Ops::Base {

template <typename Context>
uint32_t GetUbBlockSize(const Context*)
{
    return 32;
}

template <typename Context>
uint32_t GetAivCoreNum(const Context* context)
{
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();
}

} // namespace Ops::Base
