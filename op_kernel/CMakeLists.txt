# The kernels branch only on whether __CCE_AICORE__ is at least 220, so one build serves each side of that.
geir_add_sim_kernel(apply_proximal_adagrad BUILDS 220+310 200+100)
geir_add_sim_kernel(lamb_apply_optimizer_assign BUILDS 220+310)
geir_add_sim_kernel(sparse_apply_ftrl_v2 BUILDS 220+310)
geir_add_sim_kernel(sparse_apply_rms_prop BUILDS 220+310)
geir_add_sim_kernel(top_k_custom BUILDS 220+310)
geir_add_sim_kernel(gather_rows BUILDS 220+310)
geir_add_sim_kernel(sum_repeated_rows BUILDS 220+310)
geir_add_sim_kernel(lamb_apply_trust_ratio BUILDS 220+310)
