import pytest

from webapp.history.stable_results import steady

YESTERDAY, TODAY = 1_800_000_000, 1_800_090_000


def same(before, after):
    return steady({"stdout": before}, YESTERDAY) == steady({"stdout": after}, TODAY)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2027-01-15 08:00:00.123456", "2027-01-16 09:00:01.5"),
        ("at 2027-01-15T08:00:00Z.", "at 2027-01-16T09:00:01+02:00."),
        ("Fri Jan 15 08:00:00 UTC 2027", "Sat Jan 16 09:00:01 CET 2027"),
        ("Fri, 15 Jan 2027 08:00:00 GMT", "Sat, 16 Jan 2027 09:00:00 GMT"),
        ("Jan 15 08:00:00 web1 sshd", "Jan 16 09:00:01 web1 sshd"),
        ("made 2027-01-15 07:58", "made 2027-01-16 08:59"),
        ("15/Jan/2027:08:00:00", "16/Jan/2027:09:00:00"),
        ("up at 08:00:00", "up at 10:00:01"),
        ("0:00:00.003", "0:01:02.9"),
        ("1800000001", "1800090002.25"),
        ("1800000001123456789", "1800090002987654321"),
        ({"next": 1_800_000_003.5, "mtime": 1}, {"next": 1_800_090_004, "mtime": 2}),
        ("tmp/ansible-tmp-1800000000.1-22-333/source", "tmp/ansible-tmp-1800090000.9-4-5/source"),
        ("/tmp/tmp.aB3dE6gH9j", "/tmp/tmp.Zy8xW5vU2t"),
        ("/tmp/ansible.k2_x9a0b.cfg", "/tmp/ansible.00aa_bb1.cfg"),
        ("/etc/a.conf.812.2027-01-15@08:00:00~", "/etc/a.conf.9.2027-01-16@09:00:00~"),
        ("/srv/runs/7/project/site.yml", "/srv/runs/81/project/site.yml"),
    ],
)
def test_times_and_temporary_names_do_not_count(before, after):
    assert same(before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("52:54:00:12:34:56", "52:54:00:12:34:57"),
        ("notAfter=Jan 15 12:00:00 2030", "notAfter=Mar  3 12:00:00 2021"),
        ("notAfter=Jan 15 12:00:00 2030 GMT", "notAfter=Jan 15 13:00:00 2030 GMT"),
        ("expires 2030-01-15T12:00:00Z", "expires 2021-03-03T12:00:00Z"),
        ("Expires: Tue, 15 Jan 2030 12:00:00 GMT", "Expires: Wed, 03 Mar 2021 12:00:00 GMT"),
        ("20300115T120000Z", "20210303T120000Z"),
        ("OnCalendar=03:00:00", "OnCalendar=04:00:00"),
        ("closed from 2027-01-15 22:00", "closed from 2027-01-15 23:30"),
        ("until 2027-01-16T03:15:00Z", "until 2027-01-16T04:15:00Z"),
        ("fe80::1:20:30", "fe80::1:20:31"),
        ("1500000000 bytes", "1600000000 bytes"),
        ("release 2027-01-15", "release 2027-01-16"),
        ("/tmp/shop-1.0", "/tmp/shop-2.0"),
        ("2027-01-15 08:00:00 OK", "2027-01-15 08:00:00 FAIL"),
        ({"env": "staging"}, {"env": "production"}),
        ({"start": 1}, {"start": 2}),
    ],
)
def test_what_only_resembles_them_does(before, after):
    assert not same(before, after)


def test_the_order_of_a_fact_counts_unless_ansible_made_it_from_a_set():
    def facts(name, *values):
        return steady({"ansible_facts": {name: list(values)}}, 0)

    assert facts("ansible_interfaces", "lo", "eth0") == facts("ansible_interfaces", "eth0", "lo")
    assert facts("nameservers", "a", "b") != facts("nameservers", "b", "a")
