"""PVS's own objects, mirrored by sync. PVS is their truth."""

from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models

from portal.models.encryption import EncryptedTextField
from portal.models.vdisks import Access

MOUNT_LOCK = "mount:"


class Authentication(models.TextChoices):
    NTLM = "ntlm", "NTLM"
    KERBEROS = "kerberos", "Kerberos"
    CREDSSP = "credssp", "CredSSP"


class Farm(models.Model):
    name = models.CharField(max_length=100, unique=True)
    address = models.CharField(max_length=500)  # a WinRM URL, that of its first server
    # WinRM URLs by server name in capitals, where a server's FQDN does not lead to it.
    server_addresses = models.JSONField(default=dict, blank=True)
    username = models.CharField(max_length=300)
    password = EncryptedTextField()
    authentication = models.CharField(choices=Authentication, default=Authentication.NTLM)
    ca_certificate = models.TextField(blank=True)
    pins = ArrayField(models.CharField(), default=list, blank=True)  # certificates' SHA-256
    allows_changes = models.BooleanField(default=False)
    pvs_id = models.CharField(blank=True)
    first_server = models.CharField(blank=True)  # the name of the one that answers at `address`
    server = models.ForeignKey("Server", models.SET_NULL, null=True, blank=True, related_name="+")
    merges_above = models.IntegerField(null=True, blank=True)  # versions; None if PVS never does
    synced_at = models.DateTimeField(null=True, blank=True)
    sync_tried_at = models.DateTimeField(null=True, blank=True)
    sync_error = models.TextField(blank=True)

    capture_servers = ArrayField(models.CharField(), default=list, blank=True)  # in capitals
    # The hours of background captures, in the portal's time zone. Equal means all day.
    captures_from = models.IntegerField(default=0)
    captures_until = models.IntegerField(default=0)
    trial_passed_at = models.DateTimeField(null=True, blank=True)
    preflight = models.JSONField(default=list, blank=True)  # each server, with its checks
    preflight_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def mount_lock(self) -> str:
        """That of the server which does the work now."""
        return f"{MOUNT_LOCK}{self.server_id}"


class Server(models.Model):
    farm = models.ForeignKey(Farm, models.CASCADE, related_name="servers")
    pvs_id = models.CharField()
    name = models.CharField()
    fqdn = models.CharField()
    site = models.CharField()
    status = models.CharField()  # up, down or unknown
    seen_at = models.DateTimeField(null=True)  # when PVS last reported it up
    problem = models.TextField(blank=True)  # why the portal's last call did not reach it
    self_test = models.JSONField(default=list)  # name, passed and detail of each check
    self_tested_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("farm", "pvs_id", name="one_server_per_id")]

    def __str__(self) -> str:
        return self.name

    @property
    def address(self) -> str:
        farm = self.farm
        if self.name == farm.first_server:
            return farm.address
        url = urlsplit(farm.address)
        usual = url._replace(netloc=f"{self.fqdn or self.name}:{url.port}").geturl()
        return str(farm.server_addresses.get(self.name.upper(), usual))

    @property
    def mount_lock(self) -> str:
        """Versions share a disk signature, so a server mounts one at a time."""
        return f"{MOUNT_LOCK}{self.pk}"

    @property
    def captures(self) -> bool:
        return self.name.upper() in self.farm.capture_servers

    @property
    def passed_self_test(self) -> bool:
        return bool(self.self_test) and all(check["passed"] for check in self.self_test)


class Store(models.Model):
    farm = models.ForeignKey(Farm, models.CASCADE, related_name="stores")
    pvs_id = models.CharField()
    name = models.CharField()
    path = models.CharField()
    free_mb = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("farm", "pvs_id", name="one_store_per_id")]

    def __str__(self) -> str:
        return self.name


class Device(models.Model):
    farm = models.ForeignKey(Farm, models.CASCADE, related_name="devices")
    pvs_id = models.CharField()
    name = models.CharField()
    collection = models.CharField()
    type = models.CharField(choices=Access)
    vdisk = models.ForeignKey("VDisk", models.SET_NULL, null=True, related_name="devices")
    running_version = models.IntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("farm", "pvs_id", name="one_device_per_id")]

    def __str__(self) -> str:
        return self.name
