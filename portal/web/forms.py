"""Forms only parse. The rules live in the actions, which the API shares."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from portal.models import Role


def new_password(**options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(widget=widget, strip=False, **options)


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "Wrong name or password. Try again, or ask an admin to reset it.",
    }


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
