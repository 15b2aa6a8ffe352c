from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from portal.changes.masking import printable
from portal.hives import fold
from portal.hives.findings import Severity

# What it takes to see a finding: any scan, hashing every file, or loading the hives in Windows.
Source = Literal["scan", "hashes", "windows"]
GRAVEST_FIRST = ("error", "warning", "note")


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    severity: Severity
    path: str
    message: str
    evidence: str = ""  # differs when the damage does, which ends an acceptance
    source: Source = "scan"

    @property
    def identity(self) -> str:
        """Equal for the same damage in any version."""
        return sha256(f"{self.kind} {fold(printable(self.path))}".encode()).hexdigest()[:32]
