import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from webapp.rundir.events import EventWriter, head, read_lines, span
from webapp.runs.stream.tails import Tail

any_text = st.text(st.characters(), max_size=30)
texts = st.lists(any_text, min_size=1, max_size=8)
quick = settings(deadline=None, database=None)


def write(path, texts):
    with closing(EventWriter(path)) as writer:
        for text in texts:
            writer.append({"type": "output", "text": text})


def read_all(path, size):
    descriptor = os.open(path, os.O_RDONLY)
    lines = []
    while more := read_lines(descriptor, span(lines), size):
        lines += more
    os.close(descriptor)
    return lines


@quick
@given(texts, st.data())
def test_a_write_torn_anywhere_is_ignored_and_then_cut_off(texts, data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        write(path, texts)
        whole = path.read_bytes()
        torn = whole[: data.draw(st.integers(0, len(whole)))]
        path.write_bytes(torn)
        kept = whole.split(b"\n")[: torn.count(b"\n")]

        assert read_all(path, data.draw(st.integers(1, 500))) == kept

        write(path, ["next"])
        *old, new = read_all(path, 64)
        assert old == kept
        assert (head(new).seq, json.loads(new)["text"]) == (len(kept) + 1, "next")


@quick
@given(texts, st.data())
def test_a_viewer_resumes_anywhere_while_the_file_grows_byte_by_byte(texts, data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        write(path, texts)
        whole = path.read_bytes()
        after = data.draw(st.integers(0, len(texts)))
        sizes = sorted(data.draw(st.lists(st.integers(0, len(whole)), max_size=6)))
        frames, offset, seq = b"", 0, 0

        with closing(Tail(path)) as tail:
            for size in (*sizes, len(whole)):
                path.write_bytes(whole[:size])
                tail.poll()
                while found := tail.read(offset, seq + 1):
                    offset, batch = found
                    seq = batch.last_seq
                    frames += batch.after(after).frames

        # `splitlines` breaks at more characters than any client does.
        sent = [line[6:] for line in frames.decode().splitlines() if line.startswith("data: ")]
        assert [each.encode() for each in sent] == whole.split(b"\n")[after:-1]
