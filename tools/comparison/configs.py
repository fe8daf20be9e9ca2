"""Our side's configs."""

from typing import Any


def config_of(model: str, data: str = "", batch: int = 1, workers: int = 0) -> dict[str, Any]:
    """Return the packaged NTU config with this backbone, and with the peer's optimiser."""
    return {
        "_base_": ["slowfast_ntu_cv" if "SlowFast" in model else "stgcn_ntu_cv"],
        "dataset": {"root": data},
        "model": {"backbone": {"type": model}},
        "train_dataloader": {"batch_size": batch, "num_workers": workers},
        "optim_wrapper": {"optimizer": {"type": "SGD", "lr": 0.1, "momentum": 0.9, "weight_decay": 1e-4}},
    }
