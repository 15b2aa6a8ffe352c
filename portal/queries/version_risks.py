"""What a step would take away that a rollback needs."""

from portal.models import Version


def release_warnings(version: Version) -> list[str]:
    if version.is_merge:
        return [
            f"{version} is a merge. Once it is in production, the versions that it replaces "
            "cannot be rolled back to. Boot a test device from it first."
        ]
    limit = version.vdisk.farm.merges_above
    chain = version.vdisk.live_versions().filter(is_merged_away=False, number__lte=version.number)
    if limit is None or chain.count() <= limit:
        return []
    return [
        f"PVS merges a chain of more than {limit} versions by itself, so releasing {version} to "
        "production can start a merge. Once the merged version is in production, the versions "
        "that it replaces cannot be rolled back to. To keep them, first turn off automatic "
        "merging or raise its limit in the PVS console."
    ]
