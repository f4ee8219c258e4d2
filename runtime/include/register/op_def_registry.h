#pragma once

#include "register/op_def.h"

namespace geir {

// Adds a definition, and the callbacks that it names, to the package being loaded or else to the application's own.
GEIR_API bool RegisterDefinition(const ops::OpDef& definition);

} // namespace geir

#define OP_ADD(opType, ...) \
    [[maybe_unused]] static const bool k##opType##Added = geir::RegisterDefinition(opType(#opType))
