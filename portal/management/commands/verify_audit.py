from typing import Any

from django.core.management.base import BaseCommand, CommandError

from portal.queries.audit import follow_chain


class Command(BaseCommand):
    help = "Check the audit trail's hash chain, and print its head."

    def handle(self, *args: Any, **options: Any) -> None:
        chain = follow_chain()
        if chain.broken_at:
            raise CommandError(
                f"Event {chain.broken_at} was altered or removed. Compare it with a backup."
            )
        self.stdout.write(f"The chain of {chain.length} events is whole. Head: {chain.head}")
