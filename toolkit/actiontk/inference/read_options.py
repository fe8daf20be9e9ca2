"""The options with which a trained model reads files, also where its checkpoint is too old to have them."""

from dataclasses import replace

from actiontk.data.read_options import ReadOptions
from actiontk.runs.model_meta import ModelMeta

_UTD_NAME = r"(a\d+_s\d+_t\d+)"


def read_options(meta: ModelMeta) -> ReadOptions:
    """Return the options with which a model's training clips were read."""
    return _from_version_1(meta) if meta.reader is None else ReadOptions.from_plain(meta.reader)


def _from_version_1(meta: ModelMeta) -> ReadOptions:
    """Derive them from the data set's config, since the data set itself opened files then."""
    dataset = meta.config["dataset"]
    options = ReadOptions(meta.input.layout, version=1)
    match dataset["type"].removeprefix("actiontk."):
        case "ClipFolder" | "ClipList" | "PosePickle":
            return replace(options, people=dataset.get("people", 2), coordinates=dataset.get("coordinates"))
        case "NTU" if dataset.get("crop_to_people"):
            crop = {"type": "NTUPeopleCrop", "root": dataset.get("root", "data/ntu")}
            return replace(options, readers=(crop,))
        case "NTU":
            return options
        case "NWUCLA" | "StickFigures":
            return replace(options, people=1)
        case "UTDMHAD" if dataset.get("video") == "color":
            return replace(options, people=1, ignore=rf"{_UTD_NAME}_depth\.")
        case "UTDMHAD":
            return replace(options, people=1, readers=({"type": "UTDDepth"},), ignore=rf"{_UTD_NAME}_color\.")
    people = meta.input.shape[0] if meta.input.layout else options.people
    return replace(options, people=people, raw_arrays=True)
