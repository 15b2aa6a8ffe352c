"""Jobs under failure: nothing is lost, done twice, or left on the server."""

import redis
from celery import Celery

from lab.win32.machine import loaded_hives
from tests.support.portal import eventually
from tests.support.site import NOT_BOOTED


def change(windows):
    windows.set(r"SOFTWARE\Vendor\App", {"Level": 2})


def log_of(site, job):
    return [line["text"] for line in site.viewer.all(f"/jobs/{job}/log")]


def test_a_hung_job_shows_its_log_holds_its_lock_and_can_be_cancelled(site):
    lineage = site.new_lineage()
    operator, capture = site.operator, f"/versions/{lineage.test.versions()[0]['id']}/capture"
    site.lab.fault("image/survey", "hang", when="after", server=lineage.server)
    hung = operator.post(capture)["job"]["id"]
    eventually(lambda: site.lab.mounts(lineage.server))
    waiting, dropped = (operator.post(capture)["job"]["id"] for _ in range(2))

    assert any(line.startswith("Reading") for line in log_of(site, hung))
    site.viewer.refused(403, f"/jobs/{hung}/cancel")
    assert operator.post(f"/jobs/{dropped}/cancel")["state"] == "cancelled"
    assert operator.get(f"/jobs/{waiting}")["state"] == "queued"
    operator.post(f"/jobs/{hung}/cancel")
    assert [operator.wait(job)["state"] for job in (hung, waiting)] == ["cancelled", "succeeded"]
    operator.refused(409, f"/jobs/{hung}/cancel")
    lineage.assert_nothing_left_on_the_server()


def test_a_worker_killed_while_writing_leaves_no_version_and_a_retry_succeeds(site):
    lineage = site.new_lineage()
    before, promotion = lineage.prod.fingerprint(0), lineage.plan(change).approve()
    site.lab.fault("RegUnLoadKey", "hang", server=lineage.server)
    job = site.operator.post(f"{promotion.path}/apply")["job"]["id"]
    eventually(lambda: loaded_hives(site.lab, lineage.server))
    assert "DO NOT BOOT" in lineage.prod.versions()[1]["description"]
    site.portal.kill("workers jobs")

    assert site.operator.wait(job)["state"] == "interrupted"
    lineage.assert_nothing_left_on_the_server()
    assert (promotion["state"], lineage.prod.accesses()) == ("failed", {0: "production"})
    promotion.apply()
    assert lineage.prod.accesses() == {0: "production", 1: "maintenance"}
    assert lineage.prod.fingerprint(0) == before

    site.lab.fault("Invoke-PvsPromoteDiskVersion", "drop", when="after", server=lineage.server)
    site.approver.fails(f"{promotion.path}/release", access="production", overrides=NOT_BOOTED)
    assert (promotion["state"], lineage.prod.accesses()[1]) == ("released", "production")
    assert [event["actor"] for event in lineage.events(q="version.released")] == ["approver"]


def test_a_lost_capture_starts_again_under_a_new_attempt(site):
    lineage = site.new_lineage()
    site.lab.fault("image/survey", "hang", when="after", server=lineage.server)
    job = site.operator.post(f"/versions/{lineage.test.versions()[0]['id']}/capture")["job"]["id"]
    eventually(lambda: not site.lab.read().faults)  # else the next attempt would meet it
    assert site.lab.mounts(lineage.server)
    # As if its worker had been cut off for long, and were still alive.
    silence = "UPDATE portal_job SET heartbeat_at = now() - interval '1 hour' WHERE id = %s"
    eventually(lambda: site.portal.sql(f"{silence} AND attempt = 1 RETURNING id", job) == [])

    ended = site.operator.wait(job)
    assert (ended["state"], ended["attempt"]) == ("succeeded", 2)
    lineage.assert_nothing_left_on_the_server()


def test_a_server_that_goes_away_is_cleaned_up_once_it_is_back(site):
    lineage = site.new_lineage()
    site.lab.fault("image/survey", "hang", when="after", server=lineage.server)
    job = site.operator.post(f"/versions/{lineage.test.versions()[0]['id']}/capture")["job"]["id"]
    eventually(lambda: site.lab.mounts(lineage.server))
    site.lab.set_up(lineage.server, False)

    assert site.operator.wait(job)["state"] == "failed"
    assert len(site.portal.sql("SELECT name FROM portal_joblock WHERE job_id = %s", job)) == 2
    assert "clean-up is waiting" in site.portal.visitor("viewer").get("/").text
    site.lab.set_up(lineage.server, True)
    lineage.assert_nothing_left_on_the_server()


def test_a_lost_message_is_sent_again_and_a_repeated_one_does_nothing(site):
    lineage, url = site.new_lineage(), site.portal.environment["REDIS_URL"]
    site.portal.kill("workers jobs")
    job = site.operator.post(f"/vdisks/{lineage.test.id}/versions")["job"]["id"]
    with redis.Redis.from_url(url) as queue:
        queue.flushall()
    assert site.operator.wait(job)["state"] == "succeeded"

    with Celery(broker=url, set_as_current=False) as app:
        app.send_task("run_job", [job], queue="jobs")
    lineage.sync()
    assert site.operator.get(f"/jobs/{job}")["attempt"] == 1
    assert lineage.test.accesses() == {0: "production", 1: "maintenance"}
