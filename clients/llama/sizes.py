"""How many tokens the runs of the model take."""

PROMPT_TOKENS = 448
DECODED_TOKENS = 64
LONG_RUN_TOKENS = 1000
