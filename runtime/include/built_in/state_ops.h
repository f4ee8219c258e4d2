#pragma once

#include "graph/operator_reg.h"

namespace ge {

// State that the session keeps under the node's name. It starts as `value`, or else as what an Assign first writes.
REG_OP(Variable)
    .INPUT(x, TensorType::ALL())
    .OUTPUT(y, TensorType::ALL())
    .ATTR(index, Int, 0)
    .ATTR(value, Tensor, Tensor())
    .ATTR(container, String, "")
    .ATTR(shared_name, String, "")
    .OP_END_FACTORY_REG(Variable)

} // namespace ge
