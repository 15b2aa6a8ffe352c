from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpResponse
from django.urls import path, reverse

from portal.actions import farms, lineages
from portal.models import Environment, Farm, VDisk, Version
from portal.models.farms import Authentication
from portal.queries.lookup import find, visible
from portal.queries.onboarding import suggest_lineages
from portal.web.base import (
    Request,
    action,
    admin,
    form_page,
    page,
    show,
    url_of,
    watch,
)
from portal.web.forms import new_password


class FarmForm(forms.Form):
    name = forms.CharField()
    address = forms.CharField(help_text="A PVS server with the console, and WinRM over HTTPS.")
    username = forms.CharField(help_text="A PVS farm administrator, as DOMAIN\\name.")
    password = new_password(required=False, help_text="Leave it empty to keep the stored one.")
    authentication = forms.ChoiceField(
        choices=Authentication.choices,
        help_text="A store on a file share needs CredSSP or Kerberos.",
    )
    ca_certificate = forms.CharField(
        label="CA certificate",
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="In PEM form. Leave it empty to trust this machine's CAs.",
    )
    pins = forms.CharField(
        label="Or pinned certificates",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="For self-signed certificates: each server's SHA-256 fingerprint, one a line.",
    )
    allows_changes = forms.BooleanField(
        required=False, help_text="Otherwise the portal only reads this farm."
    )


class VDiskField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj} ({obj.farm}, {obj.store})"


class LineageForm(forms.Form):
    name = forms.CharField()
    description = forms.CharField(required=False)
    branched_from = forms.ModelChoiceField(
        Version.objects.exclude(vdisk__lineage=None)
        .select_related("vdisk")
        .order_by("vdisk", "pk"),
        required=False,
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        free = VDisk.objects.filter(lineage=None, deleted_at=None).select_related("farm", "store")
        self.environments = [environment.name for environment in Environment.objects.all()]
        for name in self.environments:
            self.fields[f"in_{name}"] = VDiskField(
                free.order_by("name"), required=False, label=f"vDisk in {name}"
            )

    def vdisks(self) -> dict[str, VDisk]:
        chosen = {name: self.cleaned_data[f"in_{name}"] for name in self.environments}
        return {name: vdisk for name, vdisk in chosen.items() if vdisk}


@page
def servers(request: Request) -> HttpResponse:
    rows = visible(request.user, Farm).annotate(device_count=Count("devices")).order_by("pk")
    return show(request, "servers", farms=rows.prefetch_related("servers", "stores", "vdisks"))


@action
def sync(request: Request, id: int) -> str:
    return watch(farms.sync_farm(request.user, find(request.user, Farm, id)))


@action
def self_test(request: Request, id: int) -> str:
    return watch(farms.run_self_test(request.user, find(request.user, Farm, id)))


@page
def farm(request: Request, id: int | None = None) -> HttpResponse:
    user = admin(request)
    farm = Farm() if id is None else find(user, Farm, id)
    initial = {**vars(farm), "password": "", "pins": "\n".join(farm.pins)}
    form = FarmForm(request.POST or None, initial=initial)
    if id is None:
        form.fields["password"].required, form.fields["password"].help_text = True, ""
    title = "Add a farm" if id is None else f"The farm {farm}"
    others = [] if id is None else farm.servers.exclude(name=farm.first_server).order_by("name")
    for server in others:
        form.fields[f"at_{server.pk}"] = forms.CharField(
            label=f"Address of {server}",
            required=False,
            initial=farm.server_addresses.get(server.name.upper()),
            help_text=f"Leave it empty to reach it as {server.fqdn}.",
        )

    def save(fields: dict[str, Any]) -> str:
        typed = {server.name.upper(): fields.pop(f"at_{server.pk}") for server in others}
        fields["pins"] = fields["pins"].splitlines()
        farms.save_farm(user, farm, server_addresses=farm.server_addresses | typed, **fields)
        return url_of("farm_setup", farm.pk)

    return form_page(request, form, title, save)


@action
def remove(request: Request, id: int) -> str:
    farms.remove_farm(request.user, find(request.user, Farm, id))
    return reverse("settings")


@page
def suggestions(request: Request) -> HttpResponse:
    user = admin(request)
    suggested = suggest_lineages(user)
    paired = [vdisk.pk for it in suggested for vdisk in it.vdisks.values()]
    free = visible(user, VDisk).filter(lineage=None, deleted_at=None)
    return show(request, "suggestions", suggested=suggested, others=free.exclude(pk__in=paired))


@action
def add_suggested(request: Request) -> str:
    lineages.add_suggested(request.user, request.POST.getlist("name"))
    return reverse("overview")


@page
def new_lineage(request: Request) -> HttpResponse:
    user, form = admin(request), LineageForm(request.POST or None)

    def save(fields: dict[str, Any]) -> str:
        lineages.create_lineage(
            user, fields["name"], fields["description"], form.vdisks(), fields["branched_from"]
        )
        return reverse("overview")

    return form_page(request, form, "Add a lineage", save)


urlpatterns = [
    path("servers", servers, name="servers"),
    path("farms/<int:id>/sync", sync, name="sync"),
    path("farms/<int:id>/self-test", self_test, name="self_test"),
    path("settings/farms/new", farm, name="farm"),
    path("settings/farms/<int:id>", farm, name="farm"),
    path("settings/farms/<int:id>/remove", remove, name="remove_farm"),
    path("settings/lineages/suggested", suggestions, name="suggested_lineages"),
    path("settings/lineages/suggested/add", add_suggested, name="add_suggested_lineages"),
    path("settings/lineages/new", new_lineage, name="new_lineage"),
]
