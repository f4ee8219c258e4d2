#pragma once

#include "graph/operator_reg.h"

namespace ge {

// ApplyProximalAdagrad on the indexed rows of var and accum, in place.
REG_OP(RowsApplyProximalAdagrad)
    .INPUT(var, TensorType({DT_FLOAT}))
    .INPUT(accum, TensorType({DT_FLOAT}))
    .INPUT(lr, TensorType({DT_FLOAT}))
    .INPUT(l1, TensorType({DT_FLOAT}))
    .INPUT(l2, TensorType({DT_FLOAT}))
    .INPUT(grad, TensorType({DT_FLOAT}))
    .INPUT(indices, TensorType({DT_INT32, DT_INT64}))
    .OUTPUT(var, TensorType({DT_FLOAT}))
    .OUTPUT(accum, TensorType({DT_FLOAT}))
    .OP_END_FACTORY_REG(RowsApplyProximalAdagrad)

} // namespace ge
