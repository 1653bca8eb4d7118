"""Facts of more hosts than a test can afford to gather from: the benchmark's made-up ones."""

import csv
import io

import pytest

from benchmarks.made_up_fleet import facts_of, store_gathering
from tests.support.client import expect
from tests.support.in_process import InProcess

HOSTS = 520
ODD = {
    "ansible_distribution": "=Füße",
    "ansible_cmdline": {"root": "UUID=1,2", "0": "zero"},
    "ansible_kernel": None,
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    client = InProcess(tmp_path_factory.mktemp("fleet"))
    with client.inside():
        store_gathering({f"n{number:03}": facts_of(number, filler=0) for number in range(HOSTS)})
        store_gathering({"n000": {"ansible_kernel": "7.0"}, "odd": ODD}, number=1)
    yield client
    client.stop()


def names(fleet, *filters, **more):
    return [each["name"] for each in fleet.all_of("/hosts", fact=filters, per_page=100, **more)]


def every(step, first=0):
    return [f"n{number:03}" for number in range(first, HOSTS, step)]


def test_the_list_has_the_chosen_facts_by_the_names_that_were_asked_for(fleet):
    wanted = "ansible_distribution, kernel,default_ipv4.address,all_ipv4_addresses.1,kernel.x,none"

    (host,) = fleet.all_of("/hosts", facts=wanted, q="n000")

    assert host["facts"] == {
        "ansible_distribution": "Debian",
        "kernel": "7.0",
        "default_ipv4.address": "10.0.0.0",
        "all_ipv4_addresses.1": "172.17.0.1",
        "kernel.x": None,
        "none": None,
    }


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["distribution=Debian"], every(4)),
        ([" distribution = Debian ", "processor_vcpus=2"], every(12)),
        (["distribution=Debian", "distribution=Ubuntu"], []),
        (["kernel=6.1.0-0"], every(10)[1:]),
        (["kernel=7.0"], ["n000"]),
        (["default_ipv4.address=10.0.1.4"], ["n260"]),
        (["all_ipv4_addresses=10.0.1.4"], ["n260"]),
        (["fips=true"], every(100)),
        (["cmdline.root=UUID=1,2", "cmdline.0=zero"], ["odd"]),
        (["kernel="], ["odd"]),
        (["distribution=Deb%"], []),
    ],
)
def test_every_filter_must_match_the_latest_value(fleet, filters, expected):
    assert names(fleet, *filters) == expected


@pytest.mark.parametrize(
    "query", ["fact=kernel", "fact==1", "facts=a..b", 'facts=a."b', "facts=a%00"]
)
def test_what_names_no_fact_is_refused(fleet, query):
    for path in ("/hosts", "/hosts.csv", "/host-counts", "http://localhost/hosts"):
        assert fleet.get(f"{path}?{query}").status_code == 422


def test_hosts_are_counted_by_value(fleet):
    query = {"facts": "kernel,default_ipv4.address"}

    whole = expect(fleet.get("/host-counts", params=query), 200)
    some = expect(fleet.get("/host-counts", params=query | {"q": "n00", "fact": "fips=true"}), 200)

    kernels, addresses = whole["facts"].values()
    assert (whole["hosts"], kernels["unknown"], kernels["other"]) == (HOSTS + 1, 1, 0)
    assert [each["hosts"] for each in kernels["values"]] == [52] * 9 + [51, 1]
    assert (len(addresses["values"]), addresses["other"]) == (100, HOSTS - 100)
    assert (some["hosts"], some["facts"]["kernel"]["values"]) == (1, [{"value": "7.0", "hosts": 1}])


def test_the_csv_has_every_host_and_opens_in_excel(fleet):
    content = fleet.get("/hosts.csv?facts=distribution,fips&per_page=1").content

    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))

    assert content.startswith(b"\xef\xbb\xbfname,")
    assert [row["name"] for row in rows] == [*every(1), "odd"]
    assert [(row["distribution"], row["fips"]) for row in (rows[0], rows[-1])] == [
        ("Debian", "true"),
        ("'=Füße", ""),
    ]
    assert len(fleet.get("/hosts.csv?fact=kernel=7.0").text.splitlines()) == 2


def test_the_csv_of_runs_has_a_byte_order_mark_only_if_asked(fleet):
    assert fleet.get("/runs.csv").content.startswith(b"id,")
    assert fleet.get("/runs.csv?bom=true").content.startswith(b"\xef\xbb\xbfid,")
