"""Translate MMAction2's SlowFast."""

from actiontk import Converted
from actiontk_zoo.layers.resnet import BLOCKS_PER_STAGE
from actiontk_zoo.mmaction.settings import Settings, backbone_settings, option, step_named, testing_steps
from actiontk_zoo.mmaction.weights import Translation, Weights

_SLOW, _FAST = "backbone.slow_path", "backbone.fast_path"


def convert_slowfast(weights: Weights, config: Settings) -> Converted | None:
    """Return the SlowFast in these weights, or None if they are no ResNet."""
    if not any(name.startswith((_SLOW, _FAST, "backbone.layer1.")) for name in weights):
        return None
    translation = Translation(weights)
    width = translation.shape(f"{_SLOW}.conv1.conv.weight", 5)[0]
    fast_width = translation.shape(f"{_FAST}.conv1.conv.weight", 5)[0]
    depth = 101 if translation.count(f"{_SLOW}.layer3") > 6 else 50

    fast = _pathway(translation, "fast", depth, fast_width, (5, 3, 3, 3, 3), [0, 0, 0, 0])
    slow = _pathway(translation, "slow", depth, width, (1, 1, 1, 3, 3), [2 * n for n in fast[:-1]])
    span = _laterals(translation, fast[:-1])
    classes = translation.classifier(fast[-1] + slow[-1])
    translation.require_all_read()
    # Their head puts the fast pathway's features first, and ours the slow one's.
    classifier = translation.ours["cls_head.classifier.weight"]
    translation.ours["cls_head.classifier.weight"] = classifier.roll(-fast[-1], dims=1)

    settings = backbone_settings(config)
    alpha = option(settings, "speed_ratio", 8 if span == 5 else 4)
    if option(settings, "resample_rate", alpha) != alpha:
        raise ValueError("its fast pathway drops frames too, which SlowFast here does not do")
    backbone = dict(
        type="SlowFast", depth=depth, width=width, alpha=alpha, beta=fast_width / width, lateral_span=span
    )
    sampling = step_named(testing_steps(config), "SampleFrames")
    frames, stride = option(sampling, "clip_len", 32), option(sampling, "frame_interval", 2)
    pipeline = [
        dict(type="Resize", short_side=256),
        dict(type="StridedSample", frames=frames, stride=stride),
        dict(type="Crop", size=224),
    ]
    stream = {
        "_base_": ["slowfast_ntu_cs"],
        "dataset": dict(type="ClipFolder"),
        "model": {"backbone": backbone},
        "train_pipeline": pipeline,
        "test_pipeline": pipeline,
    }
    return Converted(stream, translation.ours, classes)


def _pathway(
    translation: Translation, name: str, depth: int, width: int, spans: tuple[int, ...], lateral: list[int]
) -> list[int]:
    """Translate one ResNet. Return its channels after the stem and after each stage."""

    def unit(target: str, source: str, *shape: int) -> None:
        source = f"backbone.{name}_path.{source}"
        translation.conv_norm(f"backbone.{name}.{target}", f"{source}.conv", f"{source}.bn", shape)

    unit("0.conv", "conv1", width, 3, spans[0], 7, 7)
    channels = [width]
    for stage, blocks in enumerate(BLOCKS_PER_STAGE[depth], 1):
        before = channels[-1] + lateral[stage - 1]
        inner = width * 2 ** (stage - 1)
        for block in range(blocks):
            target, source = f"{stage}.{block}", f"layer{stage}.{block}"
            unit(f"{target}.convs.0", f"{source}.conv1", inner, before, spans[stage], 1, 1)
            unit(f"{target}.convs.1", f"{source}.conv2", inner, inner, 1, 3, 3)
            unit(f"{target}.convs.2", f"{source}.conv3", 4 * inner, inner, 1, 1, 1)
            if block == 0 and (stage > 1 or before != 4 * inner):
                unit(f"{target}.shortcut", f"{source}.downsample", 4 * inner, before, 1, 1, 1)
            before = 4 * inner
        channels.append(before)
    return channels


def _laterals(translation: Translation, fast_channels: list[int]) -> int:
    """Translate the lateral connections, and return the frames that they span."""
    suffix = "weight" if f"{_SLOW}.conv1_lateral.weight" in translation.theirs else "conv.weight"
    span = translation.shape(f"{_SLOW}.conv1_lateral.{suffix}", 5)[2]
    for index, step in enumerate(["conv1", "layer1", "layer2", "layer3"]):
        channels = fast_channels[index]
        weight = translation.take(f"{_SLOW}.{step}_lateral.{suffix}", 2 * channels, channels, span, 1, 1)
        translation.ours[f"backbone.laterals.{index}.weight"] = weight
    return span
