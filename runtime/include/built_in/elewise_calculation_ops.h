#pragma once

#include "graph/operator_reg.h"

namespace ge {

// Overwrites `ref` with `value`, which has the same shape and dtype.
REG_OP(Assign)
    .INPUT(ref, TensorType::ALL())
    .INPUT(value, TensorType::ALL())
    .OUTPUT(ref, TensorType::ALL())
    .ATTR(validate_shape, Bool, true)
    .ATTR(use_locking, Bool, false)
    .OP_END_FACTORY_REG(Assign)

} // namespace ge
