"""The one way from a request to rows, so the one place that decides who may see them."""

from django.db.models import Model, QuerySet

from portal.errors import Forbidden, NotFound
from portal.models import ApiToken, Role, User, VDisk


def require_role(user: User, role: Role, to: str) -> None:
    if not user.has_role(role):
        raise Forbidden(
            f"It takes the {role} role to {to}, and {user} has the {user.role} role. "
            "Ask someone who has it."
        )


def releasing_role(vdisk: VDisk) -> Role:
    return Role.APPROVER if vdisk.is_protected else Role.OPERATOR


def visible[Row: Model](user: User, model: type[Row]) -> QuerySet[Row]:
    rows = model._default_manager.all()
    if model is ApiToken:
        return rows.filter(user=user)
    if model is User:
        require_role(user, Role.ADMIN, "see accounts")
    return rows


def find[Row: Model](user: User, model: type[Row], id: int) -> Row:
    row = visible(user, model).filter(pk=id).first()
    if row is None:
        raise NotFound(f"There is no {model._meta.verbose_name} with the id {id}. Check the id.")
    return row


def where[Row: Model](rows: QuerySet[Row], **filters: object) -> QuerySet[Row]:
    """Apply the filters that a request gave, and skip those that it left out."""
    return rows.filter(**{name: it for name, it in filters.items() if it not in (None, "")})
