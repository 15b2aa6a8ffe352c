from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.urls import reverse

from portal.actions import farms, lineages
from portal.models import Environment, Farm, Lineage, Role, User
from portal.queries.lookup import find, require_role, visible
from portal.web import forms
from portal.web.base import Request, action, form_page, optional_number, page, show, url_of, watch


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
def settings(request: Request) -> HttpResponse:
    user = _admin(request)
    return show(
        request,
        "settings",
        farms=visible(user, Farm).order_by("pk"),
        environments=visible(user, Environment).prefetch_related("values__lineage"),
        lineages=visible(user, Lineage).prefetch_related("vdisks").order_by("pk"),
        users=visible(user, User).order_by("username"),
    )


@page
def farm(request: Request, id: int | None = None) -> HttpResponse:
    user = _admin(request)
    farm = Farm() if id is None else find(user, Farm, id)
    form = forms.FarmForm(request.POST or None, initial={**vars(farm), "password": ""})
    if id is None:
        form.fields["password"].required, form.fields["password"].help_text = True, ""
    title = "Add a farm" if id is None else f"The farm {farm}"
    return form_page(request, form, title, lambda it: watch(farms.save_farm(user, farm, **it)))


@page
def new_environment(request: Request) -> HttpResponse:
    user = _admin(request)

    def save(fields: dict[str, Any]) -> str:
        lineages.create_environment(user, **fields)
        return reverse("settings")

    return form_page(
        request, forms.EnvironmentForm(request.POST or None), "Add an environment", save
    )


@page
def values(request: Request, id: int) -> HttpResponse:
    user, lineage_id = _admin(request), optional_number(request.GET.get("lineage"))
    environment = find(user, Environment, id)
    lineage = None if lineage_id is None else find(user, Lineage, lineage_id)
    stored = environment.values.filter(lineage=lineage).order_by("name")

    def save(fields: dict[str, Any]) -> str:
        lineages.set_values(user, environment, lineage, fields["values"])
        return url_of("lineage", lineage.pk) if lineage else reverse("settings")

    initial = {"values": dict(stored.values_list("name", "text"))}
    title = f"Values of {environment}" + (f" that {lineage} overrides" if lineage else "")
    return form_page(request, forms.ValuesForm(request.POST or None, initial=initial), title, save)


@page
def new_lineage(request: Request) -> HttpResponse:
    user, form = _admin(request), forms.LineageForm(request.POST or None)

    def save(fields: dict[str, Any]) -> str:
        lineages.create_lineage(
            user, fields["name"], fields["description"], form.vdisks(), fields["branched_from"]
        )
        return reverse("overview")

    return form_page(request, form, "Add a lineage", save)


def _admin(request: Request) -> User:
    require_role(request.user, Role.ADMIN, "change the settings")
    return request.user
