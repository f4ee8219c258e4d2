#pragma once

#include "graph/operator_reg.h"

namespace ge {

// Adagrad with L1 and L2 proximal steps. It also updates accum in place, although accum has no output.
REG_OP(ApplyProximalAdagrad)
    .INPUT(var, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(accum, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(lr, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(l1, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(l2, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .INPUT(grad, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .OUTPUT(var, TensorType({DT_FLOAT, DT_FLOAT16, DT_BF16}))
    .ATTR(use_locking, Bool, false)
    .OP_END_FACTORY_REG(ApplyProximalAdagrad)

} // namespace ge
