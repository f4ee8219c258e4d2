// Registers the prototypes with whichever runtime loads this library.
#include "apply_proximal_adagrad_proto.h"
#include "gather_rows_proto.h"
#include "lamb_apply_optimizer_assign_proto.h"
#include "lamb_apply_trust_ratio_proto.h"
#include "sparse_apply_ftrl_v2_proto.h"
#include "sparse_apply_rms_prop_proto.h"
#include "sum_repeated_rows_proto.h"
#include "top_k_custom_proto.h"
