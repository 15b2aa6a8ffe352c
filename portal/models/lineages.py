from django.core.validators import RegexValidator
from django.db import models

validate_word = RegexValidator(
    r"\A[a-z][a-z0-9_-]*\Z", "Use lower-case letters, digits, - and _, starting with a letter."
)


class Environment(models.Model):
    name = models.CharField(max_length=40, unique=True, validators=[validate_word])
    position = models.IntegerField()  # changes travel from low to high
    is_protected = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.name


class Lineage(models.Model):
    """One image: a current vDisk per environment, and retired ones."""

    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(max_length=2000, blank=True)
    branched_from = models.ForeignKey(
        "Version", models.PROTECT, null=True, blank=True, related_name="branches"
    )

    def __str__(self) -> str:
        return self.name


class Value(models.Model):
    """Text that differs between environments, such as a server's name."""

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="values")
    # Set when it overrides the environment's own value for one lineage.
    lineage = models.ForeignKey(Lineage, models.CASCADE, null=True, blank=True, related_name="+")
    name = models.CharField(max_length=60, validators=[validate_word])
    text = models.CharField(max_length=1000)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["environment", "lineage", "name"],
                nulls_distinct=False,
                name="one_value_per_name",
            )
        ]

    def __str__(self) -> str:
        return self.name
