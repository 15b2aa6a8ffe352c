import django.contrib.auth.validators
import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import portal.models.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("id", models.BinaryField(primary_key=True, serialize=False)),
                ("size", models.BigIntegerField()),
                ("entries", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                ("id", models.BinaryField(primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Environment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=40,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z][a-z0-9_-]*\\Z",
                                "Use lower-case letters, digits, - and _, starting with a letter.",
                            )
                        ],
                    ),
                ),
                ("position", models.IntegerField()),
                ("is_protected", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["position", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Farm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("address", models.CharField(max_length=500)),
                ("server_addresses", models.JSONField(blank=True, default=dict)),
                ("username", models.CharField(max_length=300)),
                ("password", portal.models.encryption.EncryptedTextField()),
                (
                    "authentication",
                    models.CharField(
                        choices=[
                            ("ntlm", "NTLM"),
                            ("kerberos", "Kerberos"),
                            ("credssp", "CredSSP"),
                        ],
                        default="ntlm",
                    ),
                ),
                ("ca_certificate", models.TextField(blank=True)),
                (
                    "pins",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), blank=True, default=list
                    ),
                ),
                ("allows_changes", models.BooleanField(default=False)),
                ("pvs_id", models.CharField(blank=True)),
                ("first_server", models.CharField(blank=True)),
                ("merges_above", models.IntegerField(blank=True, null=True)),
                ("synced_at", models.DateTimeField(blank=True, null=True)),
                ("sync_tried_at", models.DateTimeField(blank=True, null=True)),
                ("sync_error", models.TextField(blank=True)),
                (
                    "capture_servers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), blank=True, default=list
                    ),
                ),
                ("captures_from", models.IntegerField(default=0)),
                ("captures_until", models.IntegerField(default=0)),
                ("trial_passed_at", models.DateTimeField(blank=True, null=True)),
                ("preflight", models.JSONField(blank=True, default=list)),
                ("preflight_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Lineage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("description", models.TextField(blank=True, max_length=2000)),
            ],
        ),
        migrations.CreateModel(
            name="NamingKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", portal.models.encryption.EncryptedTextField()),
            ],
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("requires_ticket", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("operator", "Operator"),
                            ("approver", "Approver"),
                            ("admin", "Admin"),
                        ],
                        default="viewer",
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("username"),
                        name="one_user_per_name",
                        violation_error_message="An account with that name exists. Choose another.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Acceptance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField()),
                ("accepted_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "accepted_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("counts", models.JSONField(default=dict)),
                ("basis", models.CharField(default="")),
                (
                    "blob",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.blob",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DonorSearch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField()),
                ("path", models.TextField()),
                ("message", models.TextField()),
                ("identity", models.CharField()),
                ("is_needed", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Donor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "relation",
                    models.CharField(
                        choices=[
                            ("earlier", "Earlier version"),
                            ("environment", "Other environment"),
                            ("sibling", "Sibling lineage"),
                            ("none", "No donor"),
                        ]
                    ),
                ),
                ("extent", models.CharField()),
                ("effects", models.JSONField()),
                ("leftover_count", models.IntegerField()),
                ("refusal", models.TextField(blank=True)),
                (
                    "search",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="donors",
                        to="portal.donorsearch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField()),
                ("title", models.TextField()),
                ("parameters", models.JSONField(default=dict)),
                ("is_background", models.BooleanField(default=False)),
                (
                    "needs",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), default=list
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("interrupted", "Interrupted"),
                        ],
                        default="queued",
                    ),
                ),
                ("attempt", models.IntegerField(default=0)),
                ("times_lost", models.IntegerField(default=0)),
                ("step", models.TextField(blank=True)),
                ("progress", models.FloatField(default=0)),
                ("error", models.TextField(blank=True)),
                ("cancel_requested", models.BooleanField(default=False)),
                ("intent", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("not_before", models.DateTimeField(null=True)),
                ("published_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("heartbeat_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "farm",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="portal.farm",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="donorsearch",
            name="job",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="portal.job",
            ),
        ),
        migrations.CreateModel(
            name="ChangeSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                (
                    "picked",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField()),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cleared",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.blob",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="change_sets",
                        to="portal.comparison",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JobLock",
            fields=[
                ("name", models.CharField(primary_key=True, serialize=False)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="locks",
                        to="portal.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("actor", models.CharField()),
                ("action", models.CharField()),
                ("summary", models.TextField()),
                ("refs", models.JSONField()),
                ("hash", models.CharField()),
                (
                    "lineage",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="portal.lineage",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LogLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField()),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="log",
                        to="portal.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("healed_hives", models.JSONField(default=dict)),
                ("packed_loads", models.TextField(default="{}")),
                ("effects", models.JSONField(default=dict)),
                ("digest", models.CharField()),
                ("operation_count", models.IntegerField()),
                ("bytes_written", models.BigIntegerField()),
                ("conflicts", models.JSONField()),
                ("leftovers", models.JSONField()),
                ("obstacles", models.JSONField()),
                ("manual_steps", models.JSONField()),
                ("warnings", models.JSONField()),
                ("outcomes", models.JSONField()),
                (
                    "blob",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.blob",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OperationRow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField()),
                ("op", models.CharField()),
                ("path", models.TextField()),
                ("name", models.TextField(null=True)),
                ("before_text", models.TextField()),
                ("after_text", models.TextField()),
                ("is_rewritten", models.BooleanField()),
                (
                    "plan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="operations",
                        to="portal.plan",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Promotion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("changes", "Changes"), ("repair", "Repair"), ("copy", "Copy")],
                        default="changes",
                    ),
                ),
                ("title", models.TextField()),
                ("keeps_rolled_back", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("planning", "Planning"),
                            ("planned", "Planned"),
                            ("approved", "Approved"),
                            ("applying", "Applying"),
                            ("verified", "Verified"),
                            ("released", "Released"),
                            ("failed", "Failed"),
                            ("discarded", "Discarded"),
                            ("rolled_back", "Rolled Back"),
                        ],
                        default="planning",
                    ),
                ),
                ("failure", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ticket", models.CharField(blank=True)),
                ("window_opens", models.DateTimeField(null=True)),
                ("window_closes", models.DateTimeField(null=True)),
                ("resolutions", portal.models.encryption.EncryptedTextField(default="{}")),
                ("approved_digest", models.CharField(blank=True)),
                ("overrides", models.JSONField(default=dict)),
                ("waivers", models.JSONField(default=dict)),
                (
                    "ticked_steps",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), default=list
                    ),
                ),
                (
                    "approved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "change_sets",
                    models.ManyToManyField(related_name="promotions", to="portal.changeset"),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("editors", models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL)),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.job",
                    ),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.plan",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Repair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "donor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="repairs",
                        to="portal.donor",
                    ),
                ),
                (
                    "promotion",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="repair",
                        to="portal.promotion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RightsChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("site", models.CharField()),
                ("action", models.CharField()),
                ("account", models.CharField()),
                (
                    "rights",
                    django.contrib.postgres.fields.ArrayField(base_field=models.CharField()),
                ),
                (
                    "services",
                    django.contrib.postgres.fields.ArrayField(base_field=models.CharField()),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("applied_at", models.DateTimeField(null=True)),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "farm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rights_changes",
                        to="portal.farm",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.job",
                    ),
                ),
            ],
            options={
                "verbose_name": "change of service rights",
            },
        ),
        migrations.CreateModel(
            name="Server",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pvs_id", models.CharField()),
                ("name", models.CharField()),
                ("fqdn", models.CharField()),
                ("site", models.CharField()),
                ("status", models.CharField()),
                ("seen_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                ("self_test", models.JSONField(default=list)),
                ("self_tested_at", models.DateTimeField(null=True)),
                (
                    "farm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="servers",
                        to="portal.farm",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="farm",
            name="server",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="portal.server",
            ),
        ),
        migrations.CreateModel(
            name="ServerChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("planned", "Planned"),
                            ("unchanged", "Unchanged"),
                            ("changed", "Changed"),
                            ("undone", "Undone"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
                (
                    "notes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list
                    ),
                ),
                ("is_begun", models.BooleanField(default=False)),
                (
                    "change",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="servers",
                        to="portal.rightschange",
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="portal.server",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="ServiceReading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("facts", models.JSONField(null=True)),
                ("facts_at_boot", models.JSONField(null=True)),
                ("expected", models.JSONField(null=True)),
                (
                    "drift",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list
                    ),
                ),
                ("read_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "server",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="service_reading",
                        to="portal.server",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SiteRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("identity", "identity"),
                            ("manual", "manual"),
                            ("noise", "noise"),
                            ("secret", "secret"),
                        ]
                    ),
                ),
                (
                    "patterns",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField()),
                ),
                ("instruction", models.TextField(blank=True, max_length=1000)),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "saved_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("captured_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("facts", models.JSONField(default=dict)),
                ("scanned_at", models.DateTimeField(null=True)),
                ("hashed_at", models.DateTimeField(null=True)),
                ("loaded_at", models.DateTimeField(null=True)),
                (
                    "files",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.blob",
                    ),
                ),
                (
                    "flaws",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.blob",
                    ),
                ),
                (
                    "listing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.blob",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="promotion",
            name="verified",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="portal.snapshot",
            ),
        ),
        migrations.CreateModel(
            name="Presence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("has", "Has"),
                            ("lacks", "Lacks"),
                            ("lost", "Lost"),
                            ("unknown", "Unknown"),
                        ]
                    ),
                ),
                ("reason", models.TextField()),
                (
                    "change_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="presences",
                        to="portal.changeset",
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="portal.snapshot",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="plan",
            name="target",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="portal.snapshot"
            ),
        ),
        migrations.CreateModel(
            name="HiveFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hive", models.CharField()),
                (
                    "part",
                    models.CharField(
                        choices=[("primary", "Primary"), ("log", "Log"), ("replayed", "Replayed")]
                    ),
                ),
                (
                    "blob",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.blob",
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hive_files",
                        to="portal.snapshot",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HandOver",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("leftovers", models.JSONField()),
                ("lost", models.JSONField()),
                ("damage", models.JSONField()),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.comparison",
                    ),
                ),
                (
                    "snapshot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hand_over",
                        to="portal.snapshot",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField()),
                ("severity", models.CharField()),
                ("path", models.TextField()),
                ("message", models.TextField()),
                ("identity", models.CharField()),
                ("evidence", models.TextField()),
                ("source", models.CharField()),
                (
                    "acceptance",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="findings",
                        to="portal.acceptance",
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="portal.snapshot",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="donorsearch",
            name="target",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="portal.snapshot",
            ),
        ),
        migrations.AddField(
            model_name="donor",
            name="snapshot",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="portal.snapshot",
            ),
        ),
        migrations.AddField(
            model_name="comparison",
            name="after",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="comparisons",
                to="portal.snapshot",
            ),
        ),
        migrations.AddField(
            model_name="comparison",
            name="before",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="portal.snapshot"
            ),
        ),
        migrations.CreateModel(
            name="Store",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pvs_id", models.CharField()),
                ("name", models.CharField()),
                ("path", models.CharField()),
                ("free_mb", models.BigIntegerField(null=True)),
                (
                    "farm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stores",
                        to="portal.farm",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Replication",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_on", models.BooleanField(default=False)),
                ("checked_at", models.DateTimeField(null=True)),
                ("free_mb", models.JSONField(default=dict)),
                ("stale_locks", models.JSONField(default=dict)),
                (
                    "store",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replication",
                        to="portal.store",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Value",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z][a-z0-9_-]*\\Z",
                                "Use lower-case letters, digits, - and _, starting with a letter.",
                            )
                        ],
                    ),
                ),
                ("text", models.CharField(max_length=1000)),
                (
                    "environment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="values",
                        to="portal.environment",
                    ),
                ),
                (
                    "lineage",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="portal.lineage",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="VDisk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pvs_id", models.CharField()),
                ("name", models.CharField()),
                ("site", models.CharField()),
                ("description", models.TextField()),
                ("size", models.BigIntegerField()),
                ("is_private", models.BooleanField()),
                ("read_at", models.DateTimeField()),
                ("audited_until", models.DateTimeField(null=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                ("is_retired", models.BooleanField(default=False)),
                (
                    "environment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="vdisks",
                        to="portal.environment",
                    ),
                ),
                (
                    "farm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="vdisks",
                        to="portal.farm",
                    ),
                ),
                (
                    "lineage",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="vdisks",
                        to="portal.lineage",
                    ),
                ),
                (
                    "store",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="vdisks",
                        to="portal.store",
                    ),
                ),
            ],
            options={
                "verbose_name": "vDisk",
            },
        ),
        migrations.AddField(
            model_name="promotion",
            name="vdisk",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="promotions",
                to="portal.vdisk",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="vdisk",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="jobs",
                to="portal.vdisk",
            ),
        ),
        migrations.AddField(
            model_name="donorsearch",
            name="vdisk",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="portal.vdisk"
            ),
        ),
        migrations.CreateModel(
            name="Device",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pvs_id", models.CharField()),
                ("name", models.CharField()),
                ("collection", models.CharField()),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("maintenance", "Maintenance"),
                            ("test", "Test"),
                            ("production", "Production"),
                        ]
                    ),
                ),
                ("running_version", models.IntegerField(null=True)),
                (
                    "farm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="devices",
                        to="portal.farm",
                    ),
                ),
                (
                    "vdisk",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="devices",
                        to="portal.vdisk",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Copy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("store", models.CharField()),
                ("name", models.CharField()),
                ("settings", models.JSONField(default=dict)),
                ("evened", models.JSONField(default=list)),
                ("assignments", models.JSONField(default=dict)),
                (
                    "comparison",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.comparison",
                    ),
                ),
                (
                    "pilot",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="portal.device",
                    ),
                ),
                (
                    "texts_job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.job",
                    ),
                ),
                (
                    "promotion",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="copy",
                        to="portal.promotion",
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="portal.server",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.snapshot",
                    ),
                ),
                (
                    "vdisk",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="origin",
                        to="portal.vdisk",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "copies",
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                ("created", models.CharField()),
                ("created_at", models.DateTimeField()),
                (
                    "access",
                    models.CharField(
                        choices=[
                            ("maintenance", "Maintenance"),
                            ("test", "Test"),
                            ("production", "Production"),
                        ]
                    ),
                ),
                ("is_override", models.BooleanField()),
                ("is_merge", models.BooleanField()),
                ("is_merging", models.BooleanField(default=False)),
                ("is_merged_away", models.BooleanField(default=False)),
                ("is_pending", models.BooleanField()),
                ("description", models.TextField()),
                ("file_name", models.CharField()),
                ("written_at", models.DateTimeField(null=True)),
                ("device_count", models.IntegerField()),
                ("can", django.contrib.postgres.fields.ArrayField(base_field=models.CharField())),
                ("replicas", models.JSONField()),
                ("deleted_at", models.DateTimeField(null=True)),
                ("is_rolled_back", models.BooleanField(default=False)),
                ("booted_at", models.DateTimeField(null=True)),
                ("is_tested", models.BooleanField(default=False)),
                ("snapshot_is_final", models.BooleanField(default=False)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="portal.version",
                    ),
                ),
                (
                    "promotion",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.promotion",
                    ),
                ),
                (
                    "reopened_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="portal.snapshot",
                    ),
                ),
                (
                    "vdisk",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="portal.vdisk",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="snapshot",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="snapshots",
                to="portal.version",
            ),
        ),
        migrations.AddField(
            model_name="promotion",
            name="version",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="portal.version",
            ),
        ),
        migrations.AddField(
            model_name="plan",
            name="override",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="portal.version",
            ),
        ),
        migrations.AddField(
            model_name="lineage",
            name="branched_from",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="branches",
                to="portal.version",
            ),
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("emergency", "as an emergency"),
                            ("console", "in the PVS console"),
                            ("unseen", "before its changes were captured"),
                        ]
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("raised_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reviewed_at", models.DateTimeField(null=True)),
                (
                    "released_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "reviewed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="flags",
                        to="portal.version",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="donorsearch",
            name="discards",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="portal.version",
            ),
        ),
        migrations.CreateModel(
            name="ChangeRow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField()),
                ("op", models.CharField()),
                ("path", models.TextField()),
                ("name", models.TextField(null=True)),
                ("before_text", models.TextField()),
                ("after_text", models.TextField()),
                ("offset", models.BigIntegerField()),
                ("length", models.IntegerField()),
                ("element", models.TextField(null=True)),
                ("change_class", models.CharField()),
                ("rule", models.CharField()),
                ("group", models.TextField()),
                ("unit", models.TextField()),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="portal.comparison",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="portal.version",
                    ),
                ),
            ],
            options={
                "verbose_name": "change",
            },
        ),
        migrations.AddField(
            model_name="acceptance",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="portal.version"
            ),
        ),
        migrations.CreateModel(
            name="Waiver",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("leftover", models.CharField()),
                ("reason", models.TextField()),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="waivers",
                        to="portal.version",
                    ),
                ),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="auditevent",
            trigger=pgtrigger.compiler.Trigger(
                name="append_only",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;",
                    hash="64b1ff1525537d033f7fddd690c0749a52b9e8e4",
                    operation="UPDATE OR DELETE",
                    pgid="pgtrigger_append_only_2e7be",
                    table="portal_auditevent",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="auditevent",
            trigger=pgtrigger.compiler.Trigger(
                name="no_truncate",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'The audit trail cannot be truncated';",
                    hash="64434666aa197058625b240def2e7cfee949e70e",
                    level="STATEMENT",
                    operation="TRUNCATE",
                    pgid="pgtrigger_no_truncate_54f96",
                    table="portal_auditevent",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="server",
            constraint=models.UniqueConstraint(
                models.F("farm"), models.F("pvs_id"), name="one_server_per_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="presence",
            constraint=models.UniqueConstraint(
                models.F("change_set"), models.F("snapshot"), name="one_presence"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["identity"], name="portal_find_identit_2c9372_idx"),
        ),
        migrations.AddConstraint(
            model_name="comparison",
            constraint=models.UniqueConstraint(
                models.F("before"), models.F("after"), name="one_comparison_per_pair"
            ),
        ),
        migrations.AddConstraint(
            model_name="store",
            constraint=models.UniqueConstraint(
                models.F("farm"), models.F("pvs_id"), name="one_store_per_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="value",
            constraint=models.UniqueConstraint(
                fields=("environment", "lineage", "name"),
                name="one_value_per_name",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="vdisk",
            constraint=models.UniqueConstraint(
                models.F("farm"), models.F("pvs_id"), name="one_vdisk_per_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="vdisk",
            constraint=models.UniqueConstraint(
                models.F("lineage"),
                models.F("environment"),
                condition=models.Q(("is_retired", False)),
                name="one_current_vdisk_per_environment",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state"], name="portal_job_state_dacbec_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("intent", {}), _negated=True),
                fields=["vdisk"],
                name="jobs_with_intent",
            ),
        ),
        migrations.AddConstraint(
            model_name="device",
            constraint=models.UniqueConstraint(
                models.F("farm"), models.F("pvs_id"), name="one_device_per_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(
                models.F("vdisk"),
                models.F("number"),
                condition=models.Q(("deleted_at", None)),
                name="one_live_version",
            ),
        ),
        migrations.AddIndex(
            model_name="changerow",
            index=models.Index(
                fields=["comparison", "change_class", "id"], name="portal_chan_compari_341845_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="waiver",
            constraint=models.UniqueConstraint(
                models.F("version"), models.F("leftover"), name="one_waiver"
            ),
        ),
    ]
