"""Findings about the files of an image."""

from collections.abc import Iterator
from dataclasses import replace

from portal.changes.model import VOLUME, Address
from portal.changes.patterns import Patterns
from portal.hives import fold
from portal.hives.findings import Severity
from portal.scans.finding import Finding
from portal.scans.flaws import Flaw
from portal.scans.subject import RESTORE, Subject

# Windows' own, so their names can be trusted to say what they are.
_VITAL = Patterns(
    (pattern, True)
    for pattern in (
        r"\Windows\{System32,SysWOW64}\{*.dll,*.exe,drivers\*.sys}",
        r"<System32>\{Tasks,drivers\etc\hosts,GroupPolicy\*\Registry.pol}",
        r"\Windows\{servicing\Packages\*.mum,WinSxS\Manifests\*.manifest,Installer\*.{msi,msp}}",
        r"\Windows\Microsoft.NET\Framework*\*\Config\{machine,web}.config",
    )
)


def unreadable_files(image: Subject) -> Iterator[Finding]:
    for entry in image.reader.unreadable_entries():
        message = (
            f"The server could not read it (Win32 error {entry.error}), so its state is unknown. "
            "Capture the version again; if the error stays, run chkdsk in a new version."
        )
        yield Finding("unreadable_file", "warning", entry.path, message, str(entry.error))


def damaged_files(image: Subject) -> Iterator[Finding]:
    for flaw in image.flaws.values():
        found = Finding(flaw.kind, _severity(image, flaw), flaw.path, "", flaw.sha256)
        severity = image.severity_kept(found)
        advice = "No version is known in which it was otherwise." if severity == "note" else RESTORE
        yield replace(
            found,
            severity=severity,
            message=f"{flaw.problem}. {advice}",
            source="hashes" if flaw.was else "scan",
        )


def doubts_the_past(image: Subject) -> bool:
    """Whether a damaged file has other contents in an earlier image, under its size and time."""
    for flaw in image.flaws.values():
        now = image.reader.entry(flaw.path)
        for then in (past.reader.entry(flaw.path) for past in image.earlier):
            is_alike = now and then and (then.size, then.modified) == (now.size, now.modified)
            if is_alike and then and then.sha256 != flaw.sha256:
                return True
    return False


def _severity(image: Subject, flaw: Flaw) -> Severity:
    is_vital = bool(_VITAL.labels(Address(VOLUME, flaw.path)))
    if flaw.kind == "silent_change":
        return "error" if is_vital else "warning"
    was_sound = any(_is_sound(past, flaw) for past in image.earlier)
    if was_sound or (is_vital and flaw.is_certain):
        return "error"
    return "warning" if is_vital or flaw.is_certain or flaw.was else "note"


def _is_sound(past: Subject, flaw: Flaw) -> bool:
    entry = past.reader.entry(flaw.path)
    return bool(entry and entry.size and entry.sha256) and fold(flaw.path) not in past.flaws
