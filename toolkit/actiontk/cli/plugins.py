"""``doctor`` and ``new-plugin``."""

import shlex
from dataclasses import asdict
from pathlib import Path

import click

from actiontk.cli.app import Output, main
from actiontk.cli.tables import table


@main.command
def doctor() -> Output:
    """Check the libraries, the device, video decoding, the cache and every plugin."""
    from actiontk.authoring.doctor import diagnose

    findings = diagnose()
    rows = []
    for finding in findings:
        rows.append([finding.name, finding.status, " ".join(finding.detail.splitlines())])
        if finding.cure:
            rows.append(["", "", f"Fix: {finding.cure}"])
    failed = any(finding.status == "problem" for finding in findings)
    return Output(list(map(asdict, findings)), table(["check", "status", "detail"], rows), failed)


@main.command("new-plugin")
@click.argument("name", type=click.Path(path_type=Path))
def new_plugin(name: Path) -> Output:
    """Start a plugin package in the new folder NAME, with small working components and their tests."""
    from actiontk.authoring import scaffold

    plugin = scaffold.new_plugin(name)
    steps = [
        f"cd {shlex.quote(str(name))}",
        'pip install -e ".[test]"',
        "pytest",
        f"actiontk train {plugin.config}",
    ]
    text = "\n  ".join([f"Wrote {plugin.distribution}. Its README.md lists the components. Next:\n", *steps])
    return Output({"folder": str(name)} | asdict(plugin), text)
