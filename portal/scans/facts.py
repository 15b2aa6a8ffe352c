"""What a version is: its Windows, its agents and its programs."""

from typing import Any

from portal.changes import inventory, paths, rulebook
from portal.changes.image import Image
from portal.changes.masking import printable
from portal.changes.reader import Reader
from portal.hives import fold

ENVIRONMENT = rf"{paths.CONTROL_SET}\Control\Session Manager\Environment"


def facts(image: Image) -> dict[str, Any]:
    """Fit for JSON. What the image does not say is empty."""
    reader = Reader(image)
    programs = inventory.programs(reader)

    def text(path: str, name: str) -> str:
        return printable(reader.text("SOFTWARE", path, name))

    def version_of(rule: str) -> str:
        patterns = rulebook.RULES[rule].programs
        found = (p for p in programs if any(name.fullmatch(fold(p.name)) for name in patterns))
        return printable(next((program.version for program in found), ""))

    build = text(paths.WINDOWS_NT, "CurrentBuildNumber") or text(paths.WINDOWS_NT, "CurrentBuild")
    revision = reader.number("SOFTWARE", paths.WINDOWS_NT, "UBR")
    explorer = r"\Microsoft\Internet Explorer"
    listed = {(printable(program.name), printable(program.version)) for program in programs}
    return {
        "os": text(paths.WINDOWS_NT, "ProductName"),
        "build": f"{build}.{revision}" if build and revision is not None else build,
        "architecture": printable(reader.text("SYSTEM", ENVIRONMENT, "PROCESSOR_ARCHITECTURE")),
        "vda": version_of("Citrix VDA"),
        "pvs_target": version_of("PVS target software"),
        "ie": text(explorer, "svcVersion") or text(explorer, "Version"),
        "app_v": text(r"\Microsoft\AppV\Client", "Version")
        or text(r"\Wow6432Node\Microsoft\SoftGrid\4.5\Client\Configuration", "Version")
        or text(r"\Microsoft\SoftGrid\4.5\Client\Configuration", "Version")
        or text(r"\Microsoft\SoftGrid\4.5\Client", "Version"),
        "sealed": inventory.is_sealed(reader),
        "pending_servicing": bool(inventory.pending_servicing(reader)),
        "programs": [{"name": name, "version": version} for name, version in sorted(listed)],
        "hive_sizes": {name: hive.size for name, hive in image.hives.items()},
    }
