"""What a first start puts in the database. Django must be set up before this is imported."""

import secrets

from django.core.management import call_command

from portal.actions.accounts import MAX_TOKEN_DAYS, create_token, create_user, set_password
from portal.errors import Problem
from portal.launcher.errors import CannotStart
from portal.models import Role, User
from portal.models.store import naming_key


def prepare_database() -> None:
    call_command("migrate", verbosity=0, skip_checks=True)
    try:
        naming_key()
    except Problem as error:
        raise CannotStart(str(error)) from None


def first_admin() -> str | None:
    """The password of the account `admin`, if it had to be made."""
    if User.objects.exists():
        return None
    password = secrets.token_urlsafe(12)
    create_user(None, "admin", Role.ADMIN, password)
    return password


def demo_accounts() -> dict[str, object]:
    """An account for each role, named after it."""
    password, tokens = secrets.token_urlsafe(12), {}
    for role in Role:
        if user := User.objects.filter(username=role).first():  # an earlier start was cut short
            set_password(None, user, password)
        user = user or create_user(None, role.value, role, password)
        tokens[role.value] = create_token(user, "demo", MAX_TOKEN_DAYS)[1]
    return {"password": password, "tokens": tokens}
