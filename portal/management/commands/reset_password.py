import secrets
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from portal.actions.accounts import set_password
from portal.models import User


class Command(BaseCommand):
    help = "Give an account a new, random password, and print it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, **options: Any) -> None:
        user = User.objects.filter(username__iexact=options["username"]).first()
        if user is None:
            raise CommandError(f"There is no account named {options['username']}.")
        password = secrets.token_urlsafe(12)
        set_password(None, user, password)
        self.stdout.write(password)
