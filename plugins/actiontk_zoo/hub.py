"""Find a pretrained model's file on this machine, or download it from Hugging Face."""

import os
from pathlib import Path

from actiontk import DataError

# The commit of each repository that a packaged config names, so that every user gets the same weights.
REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}
ANSWER_SECONDS = 15.0  # How long the hub may take to answer.


def model_file(repository: str, filename: str = "model.safetensors", revision: str | None = None) -> Path:
    """Return a model's file. The network is used only if this machine has no copy.

    The search order is: ``repository`` as a folder; ``OWNER/NAME`` and ``NAME`` in the folder that
    ``ACTIONTK_MODELS`` names; the hub's cache; the hub.

    Args:
        repository: ``OWNER/NAME`` on Hugging Face, or a folder.
        filename: The file inside it.
        revision: A commit, tag or branch. By default the one in ``REVISIONS``, or else the main branch.
    """
    folders = [Path(repository).expanduser()]
    if os.environ.get("ACTIONTK_MODELS"):
        models = Path(os.environ["ACTIONTK_MODELS"]).expanduser()
        folders += [models / repository, models / Path(repository).name]
    for folder in folders:
        if (folder / filename).is_file():
            return folder / filename
    if folders[0].is_dir():
        raise DataError(f"The model folder {folders[0]} has no {filename}.")
    try:
        return _download(repository, filename, revision or REVISIONS.get(repository))
    except Exception as error:  # The hub's errors have no common base.
        raise DataError(
            f"The model {repository!r} is neither on this machine nor downloadable ({type(error).__name__})."
            f"\nFetch {filename} from that Hugging Face repository, save it as"
            f" FOLDER/{repository}/{filename}, and set ACTIONTK_MODELS=FOLDER."
        ) from error


def _download(repository: str, filename: str, revision: str | None) -> Path:
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, filename, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    # Ask once with a time limit, because the download retries a silent hub for minutes.
    address = huggingface_hub.hf_hub_url(repository, filename, revision=revision)
    huggingface_hub.get_hf_file_metadata(address, timeout=ANSWER_SECONDS)
    return Path(huggingface_hub.hf_hub_download(repository, filename, revision=revision))
