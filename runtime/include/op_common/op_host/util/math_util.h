// Rounding for the non-negative sizes of a tiling. A divisor of 0 does not trap.
#pragma once

namespace Ops::Base {

template <typename T>
T FloorDiv(T value, T divisor)
{
    return divisor == 0 ? value : value / divisor;
}

template <typename T>
T CeilDiv(T value, T divisor)
{
    return divisor == 0 ? value : value / divisor + (value % divisor > 0);
}

template <typename T>
T FloorAlign(T value, T unit)
{
    return FloorDiv(value, unit) * unit;
}

template <typename T>
T CeilAlign(T value, T unit)
{
    return CeilDiv(value, unit) * unit;
}

} // namespace Ops::Base
