"""The scripts run on Windows PowerShell 5.1 and .NET Framework 4.5, but the lab runs newer ones.

To use another command, parameter, type or member, check that 5.1 has it, and add it to allowed/.
"""

import json
import re
import shutil
import subprocess
import tomllib
from itertools import pairwise
from pathlib import Path

import pytest

from workers.remote.transport import SCRIPTS

POWERSHELL = sorted(SCRIPTS.rglob("*.ps1"))
CSHARP = sorted(SCRIPTS.rglob("*.cs"))
ALL_CSHARP = "\n".join(path.read_text() for path in CSHARP)
FRAMEWORK_API = Path("/usr/lib/mono/4.5-api")

ALLOWED = [tomllib.loads(it.read_text()) for it in Path(__file__).with_name("allowed").iterdir()]
COMMANDS = {
    name: " ".join(allowed["commands"].get(name, "") for allowed in ALLOWED)
    for allowed in ALLOWED
    for name in allowed["commands"]
}
TYPES, MEMBERS = (" ".join(it.get(part, "") for it in ALLOWED) for part in ("types", "members"))
NEWER_VARIABLES = {"iscoreclr", "islinux", "ismacos", "iswindows", "psstyle"}
NEWER_TOKENS = re.compile(r"Question.*|AndAnd|OrOr|Clean")
NEWER_NUMBER = re.compile(r"0b|.*(u|y|s|n|ul)([kmgtp]b)?$", re.IGNORECASE)
NEWER_ESCAPE = re.compile(r"(?<!`)(``)*`(e|u\{)")

BAD_POWERSHELL = {
    "$a = $b ? 1 : 2": "?",
    "$a = $b ?? 1": "??",
    "$a ??= 1": "??=",
    "${a}?.Length": "?.",
    "${a}?[0]": "?[",
    "Get-Disk && Get-Disk": "&&",
    "Get-Disk || Get-Disk": "||",
    '"$($a ?? 1)"': "??",
    "function Test-It { clean { } }": "clean",
    "Get-Disk &": "a background job",
    "Get-Disk # all\n  | Sort-Object": "a line that starts with a pipe",
    '"`e[0m"': '"`e[0m"',
    '"`u{263A}"': '"`u{263A}"',
    "1u": "1u",
    "0b101": "0b101",
    "Test-Json '1'": "Test-Json",
    "ConvertFrom-Json '1' -AsHashtable": "ConvertFrom-Json -AsHashtable",
    "1 | ForEach-Object -Parallel { }": "ForEach-Object -Parallel",
    "[Convert]::ToHexString($a)": "[Convert]::ToHexString",
    "$a -is [Text.Json.JsonElement]": "Text.Json.JsonElement",
    "$a.ReplaceLineEndings()": "ReplaceLineEndings",
    "if ($IsWindows) { }": "IsWindows",
}
NEWER_SYNTAX = [
    'public class A { public string B(int c) { return $"{c}"; } }',
    "public class A { public int B => 1; }",
    "public class A { public int? B(string c) { return c?.Length; } }",
    "public class A { public bool B(string c) { return int.TryParse(c, out int d); } }",
]
NEWER_API = [
    "public class A { public string B(byte[] c) { return System.Convert.ToHexString(c); } }",
    "public class A { public int[] B() { return System.Array.Empty<int>(); } }",
]


@pytest.fixture(scope="module")
def inspected(pwsh, tmp_path_factory):
    """What pwsh found, by script's path or by sample's text."""
    folder = tmp_path_factory.mktemp("samples")
    paths = {path: path for path in POWERSHELL}
    for suffix, texts in ((".ps1", BAD_POWERSHELL), (".cs", [ALL_CSHARP, *NEWER_SYNTAX])):
        for number, text in enumerate(texts):
            paths[text] = folder / f"{number}{suffix}"
            paths[text].write_text(text)
    inspector = Path(__file__).with_name("inspect_scripts.ps1")
    command = [pwsh, "-NoProfile", "-File", inspector, *paths.values()]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return {key: found[str(path)] for key, path in paths.items()}


def newer_syntax(script):
    tokens = [token for token in script["tokens"] if token[0] != "Comment"]
    for kind, text in tokens:
        if (
            NEWER_TOKENS.fullmatch(kind)
            or (kind == "Number" and NEWER_NUMBER.match(text))
            or (kind.endswith("Expandable") and NEWER_ESCAPE.search(text))
        ):
            yield text
    if ("NewLine", "Pipe") in pairwise(kind for kind, _ in tokens):
        yield "a line that starts with a pipe"
    if script["jobs"]:
        yield "a background job"


def unknown_names(script, inspected):
    functions = {name for path in POWERSHELL for name in inspected[path]["functions"]}
    for name, parameters in script["commands"]:
        # The lab's snap-in refuses what the real one lacks.
        if name in functions or "-Pvs" in name:
            continue
        if name not in COMMANDS:
            yield name
            continue
        known = [*COMMANDS[name].split(), "ErrorAction"]
        yield from (f"{name} -{parameter}" for parameter in parameters if parameter not in known)
    known = {*TYPES.split(), *MEMBERS.split(), *re.findall(r"public [^=;{]*?(\w+)\(", ALL_CSHARP)}
    for name in script["types"] + script["members"]:
        if name not in known and not name.lstrip("[").startswith("PvsPortal."):
            yield name
    yield from (name for name in script["variables"] if name.lower() in NEWER_VARIABLES)


def objections(key, inspected):
    script = inspected[key]
    return [*script["errors"], *newer_syntax(script), *unknown_names(script, inspected)]


@pytest.mark.parametrize("path", POWERSHELL, ids=lambda path: path.name)
def test_a_script_uses_only_what_powershell_5_1_has(path, inspected):
    assert objections(path, inspected) == []


@pytest.mark.parametrize(("text", "objection"), BAD_POWERSHELL.items())
def test_newer_powershell_is_rejected(text, objection, inspected):
    assert objection in objections(text, inspected)


def test_the_csharp_is_version_5_and_newer_is_rejected(inspected):
    assert inspected[ALL_CSHARP]["errors"] == []
    for text in NEWER_SYNTAX:
        assert "not available in C# 5" in inspected[text]["errors"][0]


@pytest.mark.skipif(
    not (shutil.which("mcs") and FRAMEWORK_API.is_dir()), reason="mono-devel is not installed"
)
def test_the_csharp_compiles_against_framework_4_5_and_newer_calls_do_not(tmp_path):
    def errors(text):
        (tmp_path / "source.cs").write_text(text)
        # As Add-Type does: two libraries besides the core one, and no warnings.
        libraries = [f"-r:{FRAMEWORK_API}/{name}.dll" for name in ("System", "System.Core")]
        options = ["-langversion:5", "-sdk:4.5", "-noconfig", "-warnaserror", "-target:library"]
        command = ["mcs", *options, *libraries, tmp_path / "source.cs"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert errors(ALL_CSHARP) == ""
    for text in NEWER_API:
        assert "does not contain a definition" in errors(text)


def test_one_class_imports_every_windows_function():
    assert [path.name for path in CSHARP if "DllImport" in path.read_text()] == ["Native.cs"]
