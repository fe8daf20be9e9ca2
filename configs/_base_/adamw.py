"""A short schedule: AdamW with a warm-up and a cosine decay, balanced classes, smoothing and precise BN."""

model = dict(loss=dict(type="CrossEntropy", class_weight="auto"), label_smoothing=0.1)
train_dataloader = dict(batch_size=16)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.01, weight_decay=0.05))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=5, convert_to_iter_based=True),
    dict(type="CosineAnnealingLR", begin=5, convert_to_iter_based=True),
]
train_cfg = dict(max_epochs=50)
custom_hooks = [dict(type="PreciseBNHook")]
