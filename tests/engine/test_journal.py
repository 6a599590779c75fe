import shutil
from contextlib import closing
from pathlib import Path

import pytest

from pytest_coverage_calib.engine.recording.batch import Batch
from pytest_coverage_calib.engine.recording.record import Note
from pytest_coverage_calib.engine.storage.entries import Span
from pytest_coverage_calib.engine.storage.journal import Journal, journals_in, why_not

KEY = {"seed": "0"}
SAMPLES = Path(__file__).parents[2] / "fixtures" / "formats"


def written(folder, inputs=None, finished=False):
    journal = Journal.create(folder, "check", KEY)
    journal.note_inputs(inputs)
    for index in range(3):
        journal.append(Span(index, index + 1), b"payload %d" % index)
    journal.close(finished=finished)
    return journal.path


def contents(path):
    journal = Journal(path)
    payloads = [load() for _, load in journal.records]
    journal.close()
    return payloads


def test_a_torn_last_record_costs_only_itself_and_writing_goes_on(tmp_path):
    path = written(tmp_path)
    whole = path.read_bytes()
    for torn in range(1, 33):
        path.write_bytes(whole[:-torn])
        journal = Journal(path)
        journal.append(Span(7, 8), b"more")
        journal.close()
        assert contents(path) == [b"payload 0", b"payload 1", b"more"]


def test_a_damaged_record_is_passed_over(tmp_path):
    path = written(tmp_path, inputs="known")
    path.write_bytes(path.read_bytes().replace(b"payload 1", b"payload X"))
    assert contents(path) == [b"payload 0", b"payload 2"]
    with closing(Journal(path)) as journal:
        assert not journal.has_inputs("known"), "it might have said that they changed"


def test_an_open_journal_is_neither_taken_nor_removed_by_another_run(tmp_path):
    first = Journal.create(tmp_path, "check", KEY)
    with pytest.raises(TimeoutError):
        Journal(first.path)
    for _ in range(6):
        written(tmp_path)
        written(tmp_path, finished=True)
    assert first.path.exists()
    assert len(journals_in(tmp_path)) == 5
    first.close()


def test_the_key_names_what_differs(tmp_path):
    assert why_not(written(tmp_path), {"seed": "1"}) == "seed changed from 0 to 1"


def test_runs_that_stored_nothing_do_not_push_a_journal_out(tmp_path):
    path = written(tmp_path)
    for _ in range(6):
        Journal.create(tmp_path, "check", KEY).close()
    assert journals_in(tmp_path) == [path]


def test_a_newer_or_broken_journal_is_not_used(tmp_path):
    path = written(tmp_path)
    path.write_bytes(path.read_bytes().replace(b'"format": 3', b'"format": 4'))
    assert "newer" in why_not(path, KEY)
    path.write_bytes(b'{"kind')
    assert "cannot be read" in why_not(path, KEY)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_sample_of_each_format_opens_whole(tmp_path, version):
    path = Path(shutil.copy(SAMPLES / f"journal-{version}.journal", tmp_path))
    assert why_not(path, KEY | {"joint": "False"}) is None
    with closing(Journal(path)) as journal:
        assert journal.has_inputs("0123456789abcdef") == (version == 3)
    batches = [Batch.decode(payload) for payload in contents(path)]
    assert [(batch.start, batch.count, batch.lost) for batch in batches] == [(0, 3, [2]), (3, 2, [])]
    assert batches[0].layout.names == ["mu", "extra r2"]
    assert batches[0].notes == {2: Note(failure="ZeroDivisionError")}
    assert batches[1].rows[1].tolist() == [7, 3, 1, 5, 9, 0, 0, 0, 0.5]
