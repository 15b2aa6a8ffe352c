"""Forms only parse. The rules live in the actions, which the API shares."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from portal.models import Environment, Role, VDisk, Version


def new_password(**options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(widget=widget, strip=False, **options)


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "Wrong name or password. Try again, or ask an admin to reset it.",
    }


class FarmForm(forms.Form):
    name = forms.CharField()
    address = forms.CharField(help_text="A PVS server with the console, and WinRM over HTTPS.")
    username = forms.CharField(help_text="A PVS farm administrator, as DOMAIN\\name.")
    password = new_password(required=False, help_text="Leave it empty to keep the stored one.")
    ca_certificate = forms.CharField(
        label="CA certificate",
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="In PEM form. Leave it empty to trust this machine's CAs.",
    )
    allows_changes = forms.BooleanField(
        required=False, help_text="Otherwise the portal only reads this farm."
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


class NewUserForm(forms.Form):
    username = forms.CharField()
    role = forms.ChoiceField(choices=Role.choices)
    password = new_password(help_text="At least 12 characters.")


class UserForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    is_active = forms.BooleanField(label="Enabled", required=False)
    password = new_password(required=False, help_text="Leave it empty to keep the present one.")


class PasswordForm(forms.Form):
    present_password = forms.CharField(widget=forms.PasswordInput, strip=False)
    password = new_password(label="New password", help_text="At least 12 characters.")
