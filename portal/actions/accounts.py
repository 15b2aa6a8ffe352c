import secrets
from datetime import timedelta

from django.contrib.auth.password_validation import validate_password
from django.utils import timezone

from portal.actions.audit import record, writing
from portal.actions.checks import save_valid, validating
from portal.errors import Invalid, Refused
from portal.models import ApiToken, Role, User
from portal.queries.lookup import require_role

MAX_TOKEN_DAYS = 3660


def create_user(actor: User | None, username: str, role: str, password: str) -> User:
    """Without an actor, it is done at the portal's own command line."""
    if actor:
        require_role(actor, Role.ADMIN, "add an account")
    user = User(username=username, role=role)
    _hash_password(user, password)
    with writing():
        save_valid(user)
        record(actor, "user.created", f"Added the account {user} as {role}", user=user.pk)
    return user


@writing()
def update_user(actor: User, user: User, role: str, is_active: bool) -> None:
    require_role(actor, Role.ADMIN, "change an account")
    user.refresh_from_db()
    user.role, user.is_active = role, is_active
    save_valid(user)
    if not User.objects.filter(role=Role.ADMIN, is_active=True).exists():
        raise Refused(f"{user} is the last admin. Make someone else an admin first.")
    standing = role if is_active else "disabled"
    record(actor, "user.changed", f"Set the account {user} to {standing}", user=user.pk)


def set_password(actor: User | None, user: User, password: str) -> None:
    if actor and actor != user:
        require_role(actor, Role.ADMIN, "set another person's password")
    _hash_password(user, password)
    with writing():
        user.save(update_fields=["password"])
        record(actor, "user.password_set", f"Set the password of {user}", user=user.pk)


def note_sign_in(user: User) -> None:
    record(user, "user.signed_in", "Signed in", user=user.pk)


@writing()
def create_token(actor: User, name: str, days: int) -> tuple[ApiToken, str]:
    """The token and its secret, which cannot be read again."""
    if not 1 <= days <= MAX_TOKEN_DAYS:
        raise Invalid(f"A token lasts from 1 to {MAX_TOKEN_DAYS} days. Choose within that.")
    secret = f"pvsp_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + timedelta(days=days)
    token = ApiToken(
        user=actor, name=name, digest=ApiToken.digest_of(secret), expires_at=expires_at
    )
    save_valid(token)
    record(actor, "token.created", f"Created the API token {name}", token=token.pk)
    return token, secret


@writing()
def revoke_token(actor: User, token: ApiToken) -> None:
    record(actor, "token.revoked", f"Revoked the API token {token}", token=token.pk)
    token.delete()


def _hash_password(user: User, password: str) -> None:
    with validating():
        validate_password(password, user)
    user.set_password(password)
