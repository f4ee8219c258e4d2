// The embedded runtime uses CANN's names, and torch_npu may load the real libraries into the same process. So all that
// it declares in CANN's namespaces sits in the inline namespace `embedded`, and only GEIR_API symbols are exported.
#pragma once

#define GEIR_API __attribute__((visibility("default")))

#define GEIR_PASTE_(a, b) a##b
#define GEIR_PASTE(a, b) GEIR_PASTE_(a, b)
#define GEIR_UNIQUE(prefix) GEIR_PASTE(prefix, __COUNTER__)
