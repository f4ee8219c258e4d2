// The module behind engine="npu": the graph interface, built against a CANN toolkit's own GE.
#include "acl/acl.h"
#include "bindings.h"

PYBIND11_MODULE(_npu, module)
{
    geir::bridge::BindGraphApi(module);
    module.def("soc_name", aclrtGetSocName);
}
