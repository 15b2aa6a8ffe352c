"""Finds out what Windows makes of a damaged hive, by loading a copy of it."""

from dataclasses import replace

from portal import hives
from portal.changes import paths
from portal.changes.model import VOLUME
from portal.models import DonorSearch, Snapshot
from portal.plans.repair.damage import Damage, address_of, branches_to_set_aside, structural_faults
from portal.queries.images import image_of
from portal.queries.repairs import last_sound
from workers.remote import images
from workers.run import Run
from workers.steps.transfer import fetch, mounted


def examine(run: Run, search: DonorSearch, target: Snapshot) -> Damage:
    """The vDisk must be freshly read."""
    image = image_of(target)
    damage = Damage(search.kind, address_of(search.path, image), image, image)
    area = damage.area
    if area == VOLUME:
        sound = last_sound(search, target)
        return replace(damage, last_sound=image_of(sound) if sound else None)
    beyond_healing = replace(damage, needs_replacing=True)
    # Windows may load an empty file as a new hive, which leaves nothing to heal either.
    if area not in image.hives or target.findings.filter(kind="not_a_hive", path=area).exists():
        return beyond_healing
    with mounted(run, target.version) as (token, _):
        run.step(f"Asking Windows to load a copy of {area}")
        copy = images.load_copies(run.server, token, {area: {}})[area]
        if isinstance(copy, int):
            run.log(f"Windows refuses to load {area} (error {copy}).")
            return beyond_healing
        if not (copy.failures or structural_faults(hives.scan(image.hives[area].read()))):
            return damage
        (healed,) = fetch(run, token, [copy.file])
        set_aside = branches_to_set_aside(hives.scan(healed.read()), copy.failures)
        if paths.ROOT in set_aside:
            run.log(f"The root of {area} stays damaged, and cannot be renamed aside.")
            return beyond_healing
        if set_aside:
            run.step(f"Renaming {len(set_aside):,} damaged branches aside in a copy")
            copy = images.load_copies(run.server, token, {area: set_aside})[area]
            if isinstance(copy, int):
                return beyond_healing
            (healed,) = fetch(run, token, [copy.file])
    loaded = replace(image, hives={**image.hives, area: healed})
    return replace(damage, loaded=loaded, set_aside=set_aside)
