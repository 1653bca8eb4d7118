import csv
import io
from xml.etree import ElementTree

import pytest

from tests.support.client import expect
from webapp.history.export import cell


def junit(run):
    response = run.client.get(f"{run.path}/junit.xml").raise_for_status()
    return ElementTree.fromstring(response.content)


def test_a_run_is_exported_whole_as_json(server, shop):
    exported = expect(server.get(f"{shop.bad.path}/export.json"), 200)

    assert exported == shop.bad.refresh() | {"results": shop.bad.results()}


def test_junit_has_a_suite_for_each_host_and_a_case_for_each_result(shop):
    bad, check = junit(shop.bad), junit(shop.check)

    assert [suite.get("name") for suite in bad] == [shop.db, shop.web]
    assert (bad.get("tests"), bad.get("failures"), bad.get("errors")) == ("8", "1", "0")
    assert len(bad.findall("*/testcase")) == 8
    assert bad.find("*/testcase[@name='Ask the database']/failure").text == shop.complaint
    assert (check.get("errors"), check.get("skipped")) == ("1", "2")
    assert check.find("*/testcase[error]").get("classname") == shop.gone


def test_junit_survives_any_output_and_keeps_tasks_of_one_name_apart(server):
    task = {"name": "Print ]]> & <", "command": r"printf 'a\001\000b\033[31mc'"}
    tolerated = {"name": "Tolerated", "fail": None, "ignore_errors": True}

    document = junit(server.run(hosts="localhost", tasks=[task, task, tolerated]))

    names = [case.get("name") for case in document.iter("testcase")]
    assert names == ["Print ]]> & <", "Print ]]> & < (2)", "Tolerated"]
    assert document.find("*/*/system-out").text == "a\ufffd\ufffdbc"
    assert (document.get("failures"), document.get("errors")) == ("0", "0")


def test_a_run_that_could_not_start_fails_in_junit_and_is_harmless_in_csv(server):
    name = '=HYPERLINK("x"),错误'
    run = server.run(hosts="localhost", tasks=[{"no_such_module": None}], name=name)

    document = junit(run)
    (row,) = csv.DictReader(io.StringIO(server.get("/runs.csv", params={"q": name}).text))

    assert (document.get("tests"), document.get("errors")) == ("1", "1")
    assert "no_such_module" in document.find("*/*/error").get("message")
    assert (row["id"], row["name"], row["status"]) == (str(run["id"]), f"'{name}", "error")


def test_csv_has_every_run_that_the_filters_match(server, shop):
    query = {"playbook": shop.playbook, "status": "failed", "per_page": 1}

    rows = list(csv.DictReader(io.StringIO(server.get("/runs.csv", params=query).text)))

    assert [(int(row["id"]), row["hosts"], row["failed"], row["unreachable"]) for row in rows] == [
        (shop.check["id"], "3", "0", "1"),
        (shop.bad["id"], "2", "1", "0"),
    ]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        *((f"{sign}1+1", f"'{sign}1+1") for sign in "=+-@＝"),
        ("\t\r\n =1", "'=1"),
        ("a;=1", "a;'=1"),
        ("a\n=1", "a =1"),
        ("web-1", "web-1"),
        (-9, "-9"),
    ],
)
def test_no_cell_can_become_a_formula(value, written):
    assert cell(value) == written


def test_a_hosts_name_is_one_class_for_jenkins(server):
    run = server.run(module="debug", hosts="all", inventory=["web1.example.com"])

    suite = ElementTree.fromstring(server.get(f"{run.path}/junit.xml").content).find("testsuite")

    assert suite.get("name") == "web1.example.com"
    assert suite.find("testcase").get("classname") == "web1_example_com"
