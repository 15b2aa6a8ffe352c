from collections import Counter

from tests.hives import fuzz


def test_mutated_hives_and_logs_never_crash_the_reader_or_hide_a_change():
    statuses = Counter(fuzz.check(seed) for seed in range(600))
    assert min(statuses[status] for status in ("clean", "dirty", "damaged")) > 50
