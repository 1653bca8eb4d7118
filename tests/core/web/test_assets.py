import re


def test_only_a_file_under_the_current_stamp_may_be_kept(server):
    page = server.get(f"{server.url}/login").text
    current = server.get(server.url + re.search(r'src="(/static/@\w+/page\.js)"', page)[1])
    earlier = server.get(f"{server.url}/static/@earlier/page.js")

    assert "immutable" in current.headers["Cache-Control"]
    assert earlier.headers["Cache-Control"] == "no-cache"
    assert (earlier.status_code, earlier.text) == (200, current.text)
