"""What a check is handed: an image, and what is known of the ones before it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from portal.changes.reader import Reader
from portal.hives.findings import Severity
from portal.scans.finding import GRAVEST_FIRST, Finding
from portal.scans.flaws import Flaws

RESTORE = "Restore it from an earlier version."


@dataclass(frozen=True)
class Subject:
    reader: Reader
    flaws: Flaws = field(default_factory=dict)
    findings: Mapping[str, Finding] = field(default_factory=dict)  # of an earlier one, by identity
    earlier: Sequence[Subject] = ()  # the same version's last snapshot, and its parent's

    def precedents(self, finding: Finding) -> Iterator[Finding]:
        """The same damage in the earlier images."""
        identity = finding.identity
        return (past.findings[identity] for past in self.earlier if identity in past.findings)

    def severity_kept(self, finding: Finding) -> Severity:
        """Damage gets no milder by growing old, though only its first version shows the break."""
        alike = (finding, *self.precedents(finding))
        return min((it.severity for it in alike), key=GRAVEST_FIRST.index)
