"""The tables that reproduce.py runs. A row is a packaged config with overrides."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

DATA_FOLDER = ""  # As a row's config: whatever `actiontk train FOLDER` chooses.


class Row(NamedTuple):
    """``paper`` is the published top-1 in percent, or its difference from another row in points."""

    title: str
    config: str | dict[str, Any]
    options: Mapping[str, Any] = {}
    paper: str = ""
    splits: Sequence[Mapping[str, Any]] = ({},)


# Table 1 of the 3D-DenseNet-SPP paper: pyramid, depth, growth rate, batch size, KTH, UCF101.
_DENSENET = [
    (False, 30, 24, 4, "89.90", ""),
    (False, 30, 12, 8, "86.98", "83.98"),
    (False, 20, 12, 8, "88.94", "86.53"),
    (False, 20, 24, 8, "91.10", "87.38"),
    (False, 20, 24, 10, "", "87.23"),
    (True, 20, 12, 8, "89.24", "87.10"),
    (True, 20, 24, 8, "91.97", "87.96"),
    (True, 20, 24, 10, "", "88.94"),
    (True, 30, 24, 4, "91.55", ""),
    (True, 30, 12, 8, "89.76", "88.29"),
]


def _densenet(dataset: str) -> Iterator[Row]:
    splits = [{"dataset.split": split} for split in (1, 2, 3)] if dataset == "ucf101" else [{}]
    for pyramid, depth, growth_rate, batch_size, kth, ucf101 in _DENSENET:
        if paper := kth if dataset == "kth" else ucf101:
            options = {
                "model.backbone": {"depth": depth, "growth_rate": growth_rate},
                "train_dataloader.batch_size": batch_size,
            }
            title = f"{'SPP' if pyramid else 'plain'}, depth {depth}, k {growth_rate}, batch {batch_size}"
            yield Row(title, f"densenet3d{'_spp' * pyramid}_{dataset}", options, paper, splits)


def _sv_gcn(protocol: str) -> list[Row]:
    def paper(cross_subject: str, cross_view: str) -> str:
        return cross_subject if protocol == "cs" else cross_view

    skeleton, video = f"nonlocal_stgcn_ntu_{protocol}", f"dilated_slowfast_ntu_{protocol}"
    places = [(1,), (2,), (3,), (1, 2), (2, 3), (2, 2, 2)]
    return [
        Row("streams: SV-GCN", f"sv_gcn_ntu_{protocol}"),
        Row("streams: skeleton", skeleton, {}, paper("-1.19", "-2.24") + " from SV-GCN"),
        Row("streams: video", video, {}, paper("-3.39", "-1.30") + " from SV-GCN"),
        Row("non-local: none", f"stgcn_ntu_{protocol}", {}, paper("-2.85", "-3.18") + " from skeleton"),
        *(
            Row(f"non-local: after {after}", skeleton, {"model.backbone.non_local": after}, "below skeleton")
            for after in places
        ),
        Row("pathways: slow", video, {"model.backbone.pathways": "slow"}, paper("78.05", "88.19")),
        Row("pathways: fast", video, {"model.backbone.pathways": "fast"}, paper("75.32", "86.53")),
        Row("dilation: none", f"slowfast_ntu_{protocol}", {}, paper("-1.87", "-0.89") + " from video"),
    ]


def _utd_ablations() -> list[Row]:
    def row(title: str, config: str, model: Mapping[str, Any]) -> Row:
        return Row(title, config, {"model": model, "train_cfg.max_epochs": 20})

    slowfast = {"depth": 10, "width": 16, "alpha": 4, "beta": 1 / 2, "stages": 3}
    return [
        row("head: SPP", "densenet3d_spp_utd", {}),
        row("head: plain", "densenet3d_spp_utd", {"cls_head": {"type": "FlattenHead", "dropout": 0.3}}),
        row("non-local: two blocks", "nonlocal_stgcn_utd", {}),
        row("non-local: none", "nonlocal_stgcn_utd", {"backbone": {"non_local": ()}}),
        row("sampling: dilated", "dilated_slowfast_utd", {"backbone": slowfast}),
        row("sampling: dropping", "dilated_slowfast_utd", {"backbone": slowfast | {"type": "SlowFast"}}),
    ]


def _jhmdb_ablations() -> list[Row]:
    """SV-GCN on colour video and estimated skeletons, with and without the paper's two layers."""
    resize = {"type": "Resize", "short_side": 56}
    slowfast = {"depth": 10, "width": 16, "alpha": 4, "beta": 1 / 2, "stages": 3}
    video = {
        "_base_": "dilated_slowfast_utd",
        "model": {"backbone": slowfast},
        "train_pipeline": [
            resize,
            {"type": "UniformSample", "frames": 12, "min_span": 0.75},
            {"type": "RandomResizedCrop", "size": 48},
            {"type": "Flip"},
        ],
        "test_pipeline": [resize, {"type": "UniformSample", "frames": 12}, {"type": "Crop", "size": 48}],
        "train_dataloader": {"batch_size": 16},
        "train_cfg": {"max_epochs": 25},
    }
    sv_gcn = {
        "dataset": {"type": "JHMDB", "root": "data/jhmdb"},
        "streams": {"skeleton": "nonlocal_stgcn_jhmdb", "video": video},
        "fusion": {"type": "SoftmaxSum"},
    }
    plain = {
        "streams.skeleton.model.backbone.non_local": (),
        "streams.video.model.backbone": slowfast | {"type": "SlowFast"},
    }
    splits = [{"dataset.split": split} for split in (1, 2)]
    return [
        Row("non-local and dilated", sv_gcn, {}, "", splits),
        Row("neither", sv_gcn, plain, "", splits),
    ]


def _weizmann() -> list[Row]:
    """Three folds by person. Weizmann has no official split."""
    folds = ["lyova|moshe|shahar", "daria|denis|eli", "ido|ira|lena"]
    options = {"dataset": {"group": "^[a-z]+"}}
    splits = [{"dataset.test_groups": people.split("|")} for people in folds]
    return [Row("default recipe", DATA_FOLDER, options, "", splits)]


TABLES = {
    "densenet-kth": list(_densenet("kth")),
    "densenet-ucf101": list(_densenet("ucf101")),
    "sv-gcn-cs": _sv_gcn("cs"),
    "sv-gcn-cv": _sv_gcn("cv"),
    "utd-ablations": _utd_ablations(),
    "jhmdb-ablations": _jhmdb_ablations(),
    "utd": [Row(name, name) for name in ("sv_gcn_utd", "fusion_utd")],
    "nw-ucla": [Row("fusion_nwucla", "fusion_nwucla")],
    "weizmann": _weizmann(),
}
