"""Helpers for components, built-in and from plugins alike."""

from actiontk.console import logger
from actiontk.data.cache_root import cache_root
from actiontk.data.clip_files import clip_name, clip_suffixes
from actiontk.data.content_hash import content_hash
from actiontk.data.names import fold_name
from actiontk.data.npz import read_npz
from actiontk.data.pose.pose_array import array_detections
from actiontk.data.pose.settle import settle_options
from actiontk.errors import some, suggest
from actiontk.files import atomic_write, file_digest, is_visible, natural_key
from actiontk.numerics import cheapest_pairs, log_softmax, sigmoid, softmax
from actiontk.onnx.exporter import to_onnx
from actiontk.onnx.runtime import OnnxModel
from actiontk.plugins.options import at_least, fraction
from actiontk.runs.tensor_file import load_tensors

__all__ = [
    "OnnxModel",
    "array_detections",
    "at_least",
    "atomic_write",
    "cache_root",
    "cheapest_pairs",
    "clip_name",
    "clip_suffixes",
    "content_hash",
    "file_digest",
    "fold_name",
    "fraction",
    "is_visible",
    "load_tensors",
    "log_softmax",
    "logger",
    "natural_key",
    "read_npz",
    "settle_options",
    "sigmoid",
    "softmax",
    "some",
    "suggest",
    "to_onnx",
]
