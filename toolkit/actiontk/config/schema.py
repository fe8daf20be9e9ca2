"""The keys that a config may have, their types and their defaults."""

from collections.abc import Mapping
from typing import Any, Literal

from actiontk.config.literals import Config
from actiontk.errors import ConfigError, suggest
from actiontk.plugins.options import describe_type, fits

_LOADER = {"batch_size": int, "num_workers": int | None, "persistent_workers": bool, "prefetch_factor": int}
# A nested dict lists a section's keys. What is inside a plain `dict` or `list` is checked by its component.
STREAM_KEYS: dict[str, Any] = {
    "dataset": dict,
    "skip_bad_clips": bool,
    "task": str,
    "gaps": Literal["idle", "unlabelled"],
    "extractor": dict | None,
    "model": {"backbone": dict, "cls_head": dict, "loss": dict | None, "label_smoothing": float},
    "train_pipeline": list[dict[str, Any]],
    "test_pipeline": list[dict[str, Any]],
    "batch_augments": list[dict[str, Any]],
    "train_dataloader": _LOADER | {"sampler": dict | None},
    "val_dataloader": _LOADER,
    "test_dataloader": _LOADER,
    "val_evaluator": list[dict[str, Any]] | dict | None,
    "test_evaluator": list[dict[str, Any]] | dict | None,
    "optim_wrapper": {
        "type": Literal["OptimWrapper"],
        "optimizer": dict,
        "constructor": str,
        "paramwise_cfg": dict,
        "clip_grad": dict | None,
        "accumulative_counts": int,
    },
    "param_scheduler": list[dict[str, Any]] | dict | None,
    "train_cfg": {"max_epochs": int, "val_begin": int, "val_interval": int},
    "default_hooks": {
        "checkpoint": {
            "type": Literal["CheckpointHook"],
            "interval": int,
            "max_keep_ckpts": int,
            "save_best": str | None,
            "rule": Literal["greater", "less"],
        },
        "logger": dict,
    },
    "custom_hooks": list[dict[str, Any]],
    "visualizer": dict | None,
    "log_processor": dict,
    "log_level": Literal["DEBUG", "INFO", "WARNING", "ERROR"],
    "randomness": {"seed": int, "deterministic": bool},
    "env_cfg": {
        "cudnn_benchmark": bool,
        "mp_cfg": {"mp_start_method": Literal["fork", "spawn", "forkserver"]},
    },
    "custom_imports": {"imports": list[str] | str, "allow_failed_imports": Literal[False]},
    "precision": Literal["auto", "bf16", "fp16", "fp32"],
    "compile": bool | dict,
    "load_from": str | None,
    "auto_scale_lr": {"enable": bool, "base_batch_size": int},
    "sync_bn": bool,
    "find_unused_parameters": bool,
}
EXPERIMENT_KEYS: dict[str, Any] = {"streams": dict, "fusion": dict, "work_dir": str}
CONFIG_KEYS = STREAM_KEYS | EXPERIMENT_KEYS

DEFAULTS: Config = {
    "train_dataloader": {"batch_size": 16},
    "default_hooks": {
        "checkpoint": {"interval": 1, "max_keep_ckpts": 1},
        "logger": {"type": "LoggerHook", "interval": 50},
    },
    "randomness": {"seed": 0},
    "precision": "auto",
}
_REQUIRED = (
    *("dataset", "model.backbone", "model.cls_head", "train_pipeline", "test_pipeline"),
    *("optim_wrapper.optimizer", "train_cfg.max_epochs"),
)
_RANGES = {
    **dict.fromkeys(["batch_size", "base_batch_size", "max_epochs", "val_interval", "interval"], (1, 10**9)),
    **dict.fromkeys(["accumulative_counts", "prefetch_factor"], (1, 10**6)),
    "num_workers": (0, 1024),
    "seed": (0, 2**32 - 1),
    "label_smoothing": (0, 1),
    "layer_decay": (0, 1),
}


def check_keys(config: Mapping[str, Any], valid: Mapping[str, Any], prefix: str = "") -> None:
    """Refuse unknown keys, and values of the wrong type or out of range."""
    for key, value in config.items():
        if key not in valid:
            raise ConfigError(f"Unknown config key {prefix + key!r}. {suggest(key, valid)}")
        expected = dict if isinstance(valid[key], dict) else valid[key]
        if not fits(value, expected):
            raise ConfigError(f"{prefix}{key} must be {describe_type(expected)}, not {value!r}.")
        if isinstance(valid[key], dict):
            check_keys(value, valid[key], f"{prefix}{key}.")
        elif key in _RANGES and value is not None:
            low, high = _RANGES[key]
            if not low <= value <= high:
                raise ConfigError(f"{prefix}{key} must be from {low} to {high:,}, not {value}.")


def check_stream(stream: Config) -> None:
    """Refuse a stream's config if it has a wrong key or lacks a needed one."""
    check_keys(stream, STREAM_KEYS)
    for key in _REQUIRED:
        section, _, inner = key.partition(".")
        if section not in stream or (inner and inner not in stream[section]):
            raise ConfigError(f"The config lacks {key!r}.")
