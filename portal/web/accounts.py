from typing import Any

from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpResponse
from django.urls import path, reverse

from portal.actions import accounts
from portal.actions.audit import writing
from portal.errors import Invalid
from portal.models import ApiToken, Role, User
from portal.queries.lookup import find, require_role, visible
from portal.web import forms
from portal.web.base import Request, action, form_page, number, page, show


class SignIn(LoginView):
    template_name = "portal/sign_in.html"
    form_class = forms.SignInForm

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        user = form.get_user()
        assert isinstance(user, User)
        accounts.note_sign_in(user)
        return super().form_valid(form)


@page
def account(request: Request) -> HttpResponse:
    secret = None
    if request.method == "POST":
        name, days = request.POST.get("name", ""), number(request.POST.get("days"))
        _, secret = accounts.create_token(request.user, name, days)
    tokens = visible(request.user, ApiToken).order_by("-pk")
    return show(request, "account", tokens=tokens, secret=secret)


@action
def revoke_token(request: Request, id: int) -> str:
    accounts.revoke_token(request.user, find(request.user, ApiToken, id))
    return reverse("account")


@page
def password(request: Request) -> HttpResponse:
    def save(fields: dict[str, Any]) -> str:
        if not request.user.check_password(fields["present_password"]):
            raise Invalid("present_password: That is not your password. Type it again.")
        accounts.set_password(request.user, request.user, fields["password"])
        update_session_auth_hash(request, request.user)
        return reverse("account")

    return form_page(request, forms.PasswordForm(request.POST or None), "Change password", save)


@page
def new_user(request: Request) -> HttpResponse:
    require_role(request.user, Role.ADMIN, "add an account")

    def save(fields: dict[str, Any]) -> str:
        accounts.create_user(request.user, **fields)
        return reverse("settings")

    return form_page(request, forms.NewUserForm(request.POST or None), "Add an account", save)


@page
def user(request: Request, id: int) -> HttpResponse:
    user = find(request.user, User, id)

    @writing()
    def save(fields: dict[str, Any]) -> str:
        accounts.update_user(request.user, user, fields["role"], fields["is_active"])
        if fields["password"]:
            accounts.set_password(request.user, user, fields["password"])
        return reverse("settings")

    initial = {"role": user.role, "is_active": user.is_active}
    form = forms.UserForm(request.POST or None, initial=initial)
    return form_page(request, form, f"The account {user}", save)


urlpatterns = [
    path("settings/users/new", new_user, name="new_user"),
    path("settings/users/<int:id>", user, name="user"),
    path("account", account, name="account"),
    path("account/password", password, name="password"),
    path("account/tokens/<int:id>/revoke", revoke_token, name="revoke_token"),
    path("sign-in", SignIn.as_view(), name="sign_in"),
    path("sign-out", LogoutView.as_view(), name="sign_out"),
]
