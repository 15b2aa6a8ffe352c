from django.utils import timezone

from portal.models import ApiToken, User


def owner_of(secret: str) -> User | None:
    return User.objects.filter(
        tokens__digest=ApiToken.digest_of(secret),
        tokens__expires_at__gt=timezone.now(),
        is_active=True,
    ).first()
