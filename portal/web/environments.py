from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import path, reverse

from portal.actions import environments
from portal.models import Environment, Lineage
from portal.queries.lookup import find
from portal.web.base import (
    Request,
    admin,
    form_page,
    optional_number,
    page,
    url_of,
)


class ValuesField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            required=False,
            widget=forms.Textarea({"rows": 8, "placeholder": "sql = sql-test1.corp.example"}),
            help_text="One to a line, as name = text. Use the same names in every environment.",
        )

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return "\n".join(f"{name} = {text}" for name, text in value.items())
        return value

    def clean(self, value: Any) -> Any:
        values = {}
        for number, line in enumerate(super().clean(value).splitlines(), start=1):
            name, equals, text = (part.strip() for part in line.partition("="))
            if name and not equals:
                raise forms.ValidationError(f"Line {number} has no =. Write it as name = text.")
            if name in values:
                raise forms.ValidationError(f"Line {number} names {name} again. Give it once.")
            if equals:
                values[name] = text
        return values


class ValuesForm(forms.Form):
    values = ValuesField()


class EnvironmentForm(ValuesForm):
    name = forms.CharField(help_text="Add them in the order that changes travel: test, then prod.")
    is_protected = forms.BooleanField(
        label="Protected", required=False, help_text="Only approvers release here. prod always is."
    )
    field_order = ["name", "is_protected", "values"]


@page
def new_environment(request: Request) -> HttpResponse:
    user = admin(request)

    def save(fields: dict[str, Any]) -> str:
        environments.create_environment(user, **fields)
        return reverse("settings")

    return form_page(request, EnvironmentForm(request.POST or None), "Add an environment", save)


@page
def values(request: Request, id: int) -> HttpResponse:
    user, lineage_id = admin(request), optional_number(request.GET.get("lineage"))
    environment = find(user, Environment, id)
    lineage = None if lineage_id is None else find(user, Lineage, lineage_id)
    stored = environment.values.filter(lineage=lineage).order_by("name")

    def save(fields: dict[str, Any]) -> str:
        environments.set_values(user, environment, lineage, fields["values"])
        return url_of("lineage", lineage.pk) if lineage else reverse("settings")

    initial = {"values": dict(stored.values_list("name", "text"))}
    title = f"Values of {environment}" + (f" that {lineage} overrides" if lineage else "")
    return form_page(request, ValuesForm(request.POST or None, initial=initial), title, save)


urlpatterns = [
    path("settings/environments/new", new_environment, name="new_environment"),
    path("settings/environments/<int:id>", values, name="values"),
]
