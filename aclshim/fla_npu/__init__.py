"""The names of `fla_npu`, which vllm-ascend imports for every model. None of them computes."""
