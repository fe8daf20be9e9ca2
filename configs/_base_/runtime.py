"""Seeding, logging and checkpoints."""

randomness = dict(seed=0)
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50),
    checkpoint=dict(interval=1, max_keep_ckpts=1),
)
