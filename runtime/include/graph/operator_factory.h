#pragma once

#include <vector>

#include "graph/operator.h"

namespace ge {
inline namespace embedded {

class GEIR_API OperatorFactory {
public:
    // An unknown type gives an empty operator and an error message.
    static Operator CreateOperator(const char_t* name, const char_t* type);
    static bool IsExistOp(const char_t* type);
    static graphStatus GetOpsTypeList(std::vector<AscendString>& types);
};

} // namespace embedded
} // namespace ge
