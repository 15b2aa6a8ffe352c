from collections import Counter

import pytest

from lab.site.windows import formats
from portal.hives import replay
from tests.changes.images import CURRENT_VERSION, SERVICES, WINDOWS_NT, Disk, judged

CONTROL = r"SYSTEM\CurrentControlSet\Control"
PACKAGES = rf"{CURRENT_VERSION}\Component Based Servicing\Packages"
PRODUCT_CODE = "{12345678-ABCD-EF01-2345-6789ABCDEF01}"


def verdicts(before, after):
    """By the last name in each change's address."""
    return {
        change.address.element or change.address.name or change.path.rpartition("\\")[2]: verdict
        for change, verdict in judged(before, after)
    }


def classes(before, after, *names):
    found = verdicts(before, after)
    return [found[name].change_class for name in names]


def install(disk, product, key=None):
    folder = rf"\Program Files\Contoso\{product}"
    entry = {"DisplayName": f"Contoso {product}", "DisplayVersion": "1.0", "Publisher": "Contoso"}
    disk.set(rf"{CURRENT_VERSION}\Uninstall\{key or product}", entry)
    disk.set(rf"SOFTWARE\Wow6432Node\Contoso\{product}", {f"{product}Setting": 1})
    disk.set(rf"{SERVICES}\{product}Svc", Type=0x10, ImagePath=rf'"C:{folder}\{product}.exe" -k')
    return disk.write(rf"{folder}\{product}.exe", product.encode())


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (rf"{CURRENT_VERSION}\Run:Agent", "carry"),
        (rf"{CURRENT_VERSION}\Policies\System:EnableLUA", "carry"),
        (rf"{SERVICES}\Tcpip\Parameters:KeepAliveTime", "carry"),
        (rf"{CONTROL}\Session Manager\Power:HiberbootEnabled", "carry"),
        (r"SOFTWARE\Citrix\VirtualDesktopAgent:ListOfDDCs", "carry"),
        (r"SOFTWARE\Microsoft\Windows Defender\Exclusions\Paths:D", "carry"),
        (r"SOFTWARE\Contoso\Temp\Logs:Hostname", "carry"),
        (r"\Users\Default\Desktop\Ledger.lnk", "carry"),
        (r"\Users\Public\Desktop\Ledger.lnk", "carry"),
        (r"\Windows\Installer\1a2b.msi", "carry"),
        (r"\Windows\System32\drivers\etc\hosts", "carry"),
        (r"\Windows\Microsoft.NET\assembly\GAC_MSIL\A\v4\a.dll", "carry"),
        (r"\Program Files\App\Temp\Logs\trace.blf", "carry"),
        (r"\Windows\Temp\a.tmp", "noise"),
        (r"\Users\admin\AppData\Local\a.dat", "noise"),
        (r"\Windows\assembly\NativeImages_v4\a.ni.dll", "noise"),
        (r"\Windows\System32\wbem\Repository\OBJECTS.DATA", "noise"),
        (r"SYSTEM\ControlSet002\Services\Old:Start", "noise"),
        (r"SYSTEM\CurrentControlSet\Enum\PCI\VEN_1:Driver", "noise"),
        (rf"{CONTROL}\Windows:ShutdownTime", "noise"),
        (rf"{CONTROL}\ComputerName\ComputerName:ComputerName", "identity"),
        (r"SOFTWARE\Wow6432Node\Tanium\Tanium Client:ComputerID", "identity"),
        (rf"{SERVICES}\Tcpip\Parameters:NV Hostname", "identity"),
        (r"\Windows\System32\config\SAM", "identity"),
        (r"\ProgramData\Symantec\Data\sephwid.xml", "identity"),
        (r"\Windows\WinSxS\amd64_x_1.0\x.dll", "manual"),
        (r"\Windows\System32\DriverStore\FileRepository\x.inf_amd64\x.inf", "manual"),
        (r"\Program Files\Citrix\Virtual Desktop Agent\BrokerAgent.exe", "manual"),
    ],
)
def test_the_rules_class_a_change_by_its_place(place, expected):
    path, _, name = place.partition(":")
    after = Disk().set(path, {name: 1}) if name else Disk().write(path, b"x")
    [verdict] = classes(Disk(after.store), after, name or path.rpartition("\\")[2])
    assert verdict == expected


def test_a_file_that_was_only_touched_is_noise():
    before = Disk().write(r"\a.ini", b"1").write(r"\b.ini", b"1")
    after = before.copy().write(r"\a.ini", b"1", modified=9, attributes=0x80)
    after.write(r"\b.ini", b"1", attributes=0x21)
    assert classes(before, after, "a.ini", "b.ini") == ["noise", "carry"]


def test_interleaved_programs_of_one_vendor_fall_into_their_own_groups():
    before = Disk().set(r"SOFTWARE\Classes\CLSID")
    after = install(install(before.copy(), "Ledger", PRODUCT_CODE), "Payroll")
    clsid = "{AAAAAAAA-0000-0000-0000-000000000001}"
    server = r"C:\Program Files\Contoso\Payroll\pay.dll"
    after.set(rf"SOFTWARE\Classes\CLSID\{clsid}\InprocServer32", {"": server, "Threading": "Both"})
    after.set(r"SOFTWARE\Classes\Pay.Slip\CLSID", {"": clsid})
    packed = "87654321DCBA10FE32547698BADCFE10"
    properties = rf"{CURRENT_VERSION}\Installer\UserData\S-1-5-18\Products\{packed}\Install"
    after.set(properties, LocalPackage=r"C:\Windows\Installer\9f.msi")
    after.write(r"\Windows\Installer\9f.msi", b"msi")
    found = verdicts(before, after)
    for name in ("LedgerSvc", "Ledger.exe", "LedgerSetting", "9f.msi"):
        assert found[name].group == "Contoso Ledger"
    for name in ("PayrollSvc", "Payroll.exe", "PayrollSetting", "Threading", "Pay.Slip"):
        assert found[name].group == "Contoso Payroll"
    assert {verdict.change_class for _, verdict in judged(before, after)} == {"carry"}


def test_services_tasks_and_policies_have_groups():
    before = Disk()
    after = before.copy().write(r"\Windows\System32\agent.exe", b"x")
    after.set(rf"{SERVICES}\Agent", Type=0x20, ImagePath=r"%SystemRoot%\System32\agent.exe /s")
    after.write(r"\Windows\System32\Tasks\Nightly", b"<Task/>")
    task = rf"{WINDOWS_NT}\Schedule\TaskCache\Tasks\{PRODUCT_CODE}"
    after.set(task, Path=r"\Nightly", Hash=b"1").set(r"SOFTWARE\Policies\X", Limit=1)
    found = verdicts(before, after)
    assert [found[name].group for name in ("agent.exe", "Type", "Nightly", "Hash", "Limit")] == [
        *["Service Agent"] * 2,
        *["Task Nightly"] * 2,
        "Local policy",
    ]


def test_an_update_is_manual_and_what_belongs_to_no_program_waits_to_be_picked():
    before = Disk().write(r"\Windows\System32\ntdll.dll", b"old", links=2)
    after = install(before.copy(), "Ledger").set(rf"{PACKAGES}\Package_for_KB5005030", State=112)
    after.write(r"\Windows\System32\ntdll.dll", b"new", links=2).set(WINDOWS_NT, UBR=2114)
    found = verdicts(before, after)
    assert found["ntdll.dll"].rule == found["State"].rule == "Windows updates and roles"
    assert (found["UBR"].change_class, found["UBR"].rule) == ("noise", "Unattributed")
    assert classes(before, after, "Ledger.exe", "ImagePath", "DisplayName") == ["carry"] * 3


def test_a_store_that_only_churned_raises_no_manual_step():
    before = Disk().set(rf"{PACKAGES}\Package_for_KB1", Visibility=1)
    after = before.copy().set(rf"{PACKAGES}\Package_for_KB1", Visibility=2).set(WINDOWS_NT, Own=1)
    assert classes(before, after, "Visibility", "Own") == ["noise", "carry"]


def test_a_program_that_brings_a_driver_is_held_back_whole():
    filters = rf"{CONTROL}\Class\{PRODUCT_CODE}"
    before = Disk().set(filters, UpperFilters=["partmgr"])
    after = install(install(before.copy(), "Shield"), "Ledger")
    driver = r"\Program Files\Contoso\Shield\shield.sys"
    after.set(rf"{SERVICES}\shieldflt", Type=1, ImagePath=rf"\??\C:{driver}").write(driver, b"x")
    after.set(filters, UpperFilters=["partmgr", "shieldflt"])
    held = classes(before, after, "shieldflt", "shield.sys", "Shield.exe", "ShieldSetting")
    assert held == ["manual"] * 4
    assert classes(before, after, "Ledger.exe", "LedgerSvc") == ["carry"] * 2


def test_a_setting_of_an_installed_driver_is_carried():
    before = Disk().set(rf"{SERVICES}\USBSTOR", Type=1, Start=3)
    assert classes(before, before.copy().set(rf"{SERVICES}\USBSTOR", Start=4), "Start") == ["carry"]


def test_a_vda_upgrade_is_manual_but_its_controllers_are_carried():
    entry, settings = rf"{CURRENT_VERSION}\Uninstall\Vda", r"SOFTWARE\Citrix\VirtualDesktopAgent"
    before = Disk().set(entry, DisplayName="Citrix Virtual Desktop Agent", DisplayVersion="7")
    tuned = before.copy().set(settings, Port=80, ListOfDDCs="ddc")
    assert classes(before, tuned, "Port", "ListOfDDCs") == ["carry", "carry"]
    upgraded = tuned.copy().set(entry, DisplayVersion="8")
    assert classes(before, upgraded, "Port", "ListOfDDCs") == ["manual", "carry"]


def test_a_new_mof_file_makes_the_wmi_repository_a_manual_step():
    after = Disk().write(r"\Windows\System32\wbem\Repository\INDEX.BTR", b"x")
    after.write(r"\Program Files\App\app.mof", b"x")
    assert classes(Disk(after.store), after, "INDEX.BTR", "app.mof") == ["manual", "carry"]


def test_values_set_by_domain_policy_are_never_carried():
    key, before = r"Software\Policies\Contoso", Disk()
    after = before.copy().set(r"SOFTWARE\Policies\Contoso", Domain=1, Local=1)
    after.write(r"\ProgramData\ntuser.pol", formats.policy({key: {"Domain": 1, "Local": 1}}))
    local = r"\Windows\System32\GroupPolicy\Machine\Registry.pol"
    after.write(local, formats.policy({key: {"Local": 1}}))
    assert verdicts(before, after)["Domain"].rule == "Set by domain GPO"
    assert classes(before, after, "Domain", "Local") == ["identity", "carry"]


def test_what_sealing_does_is_labelled_only_in_a_sealed_version():
    before = Disk().set(r"SOFTWARE\Policies\Citrix\1", Cached=1)
    before.set(rf"{SERVICES}\BrokerAgent", Start=2)
    after = before.copy().delete(r"SOFTWARE\Policies\Citrix\1")
    after.set(rf"{SERVICES}\BrokerAgent", Start=4)
    assert classes(before, after, "Cached", "Start") == ["carry"] * 2
    after.set(r"SOFTWARE\Login Consultants\BISF", LIC_BISF_PersState="AfterPrep")
    assert {verdicts(before, after)[name].rule for name in ("Cached", "Start")} == {"Seal effects"}


def test_of_a_real_machines_day_only_its_power_plan_is_left_to_review(real_hive):
    before, after = Disk(), Disk()
    before.hives["SYSTEM"] = real_hive("dirty/SYSTEM")
    logs = [real_hive(f"dirty/SYSTEM.LOG{number}") for number in (1, 2)]
    after.hives["SYSTEM"] = replay(before.hives["SYSTEM"], logs)
    pairs = judged(before, after)
    counts = Counter(verdict.change_class for _, verdict in pairs)
    assert counts["manual"] > 6000
    carried = [change.path for change, verdict in pairs if verdict.change_class == "carry"]
    assert len(carried) == 39
    assert all("\\Power" in path for path in carried)
