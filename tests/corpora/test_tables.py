import csv

import openpyxl
import pytest
from helpers import listed, wav, write

from phonotrace import InputError, open_experiment
from phonotrace.sheets import read_csv, write_csv

CLEAN = "path,speaker,label,start,end\nd/é's a.wav,01,NA,0.05,0.2\nd/é's a.wav,1,null,0.1,0.304\n"
EXPECTED = [("01", "NA", 0.05, 0.2), ("1", "null", 0.1, 0.3)]
FORMS = {
    "clean": CLEAN.encode(),
    "excel": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows encoding": CLEAN.encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace("0.", "0,").encode(),
    "headers": CLEAN.replace("path,speaker", " Path , SPEAKER").encode(),
    "another name": CLEAN.replace("path", "File name").encode(),
    "title and blank rows": ("My study,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n")).encode(),
    "backslashes": CLEAN.replace("d/", "d\\").encode(),
    "drive letter": CLEAN.replace("d/", "C:\\Users\\me\\d\\").encode(),
    "reordered, with more": "\n".join(
        ",".join(["x", *line.split(",")[::-1]]) for line in CLEAN.splitlines()
    ).encode(),
}


def rows(path):
    wav("d/é's a.wav")
    return [
        (each.speaker, each.label, *each.span) if each.ok else each.reason
        for each in listed("manifest", path).values()
    ]


@pytest.mark.parametrize("form", FORMS)
def test_a_manifest_as_people_save_it(here, form):
    assert rows(write("list.csv", FORMS[form])) == EXPECTED


def test_a_manifest_in_excel(here):
    book = openpyxl.Workbook()
    for row in (
        ["Study"],
        ["path", "speaker", "label", "start", "end"],
        ["d/é's a.wav", "01", "NA", 0.05, 0.2],
        ["d/é's a.wav", 1, "null", 0.1, 0.304],
    ):
        book.active.append(row)
    book.save("list.xlsx")
    assert rows("list.xlsx") == EXPECTED


def test_a_stray_quote_in_a_tsv_stays_in_its_cell(here):
    assert [
        row[1] for row in rows(write("list.tsv", CLEAN.replace(",", "\t").replace("NA", '"NA')))
    ] == ['"NA', "null"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.2\n", "2.3\n", "audio lasts 0.300"),
        ("0.2\n", "0.2,x\n", "6 cells under 5"),
        ("0.05", "soon", "line 2: start is 'soon'"),
        ("0.05", "0.25", "later than"),
        ("0.05", "NaN", "only one of"),
    ],
)
def test_a_bad_row_fails_alone_with_its_cause(here, old, new, cause):
    bad, good = rows(write("list.csv", CLEAN.replace(old, new)))
    assert cause in bad
    assert good == EXPECTED[1]


def test_a_misspelt_column_is_named(here):
    with pytest.raises(
        InputError, match="no header row has the column 'speaker'; did you mean 'speeker'"
    ):
        rows(write("list.csv", CLEAN.replace("speaker", "speeker")))


def test_feature_tables_keep_empty_cells_and_refuse_ambiguous_numbers(here):
    def values(text):
        found = listed("table", write("t.csv", text), label="V", columns=["F1", "F2"]).values()
        return [each.values if each.ok else each.reason for each in found]

    assert values("speaker,V,F1,F2\ns,yes,1.5,\ns,no,NA,2e3\n") == [[1.5, None], [None, 2000]]
    assert "decimal or thousands" in values("speaker;V;F1;F2\ns;a;1.234;500\n")[0]


def test_text_stays_text_in_a_spreadsheet(here):
    cells = [
        {"label": text, "value": "-1.5"} for text in ("=1+1", "@x", "+a", "'=b", "-", "@", "plain")
    ]
    write_csv(here / "out.csv", cells)
    assert (here / "out.csv").read_text().split("\n")[1] == "'=1+1,-1.5"
    assert read_csv(here / "out.csv") == cells


def test_numbers_stay_numbers_in_a_spreadsheet(here):
    numbers = ["-1e-3", "+2.5E+07", "-.5", "-1,5", "-5%", "-Inf"]
    texts = ["-1e-3+A1", "-1+1", "'-1e-3", "-e"]
    write_csv(here / "out.csv", [{"value": cell} for cell in numbers + texts])
    with (here / "out.csv").open() as file:
        assert [cell for (cell,) in csv.reader(file)][1:] == numbers + [f"'{t}" for t in texts]
    assert [row["value"] for row in read_csv(here / "out.csv")] == numbers + texts
    assert read_csv(write("escaped.csv", "value\n'-1e-3\n")) == [{"value": "-1e-3"}]


def test_a_users_columns_stay_text_whatever_they_are_called(here):
    own = dict.fromkeys(["time", "count", "start", "errors", "echo_chamber"], "007")
    write_csv(here / "utterances.csv", [{"utterance": "1", "frames": "few"} | own])
    write_csv(here / "predictions.csv", [{"confidence": 0.5, "frames": "few"} | own])
    write_csv(here / "echoes.csv", [{"frames": 3, "echo_a": 0.5, "corpus_frames": "few"} | own])
    write_csv(here / "metrics.csv", [{"model": "1", "ci_low": None, "chosen_power": "29 41"}])
    experiment = open_experiment(here)
    assert experiment.predictions.iloc[0].tolist() == [0.5, "few", *own.values()]
    assert experiment.table("echoes").iloc[0].tolist() == [3, 0.5, "few", *own.values()]
    assert experiment.metrics["ci_low"].isna().all()
    assert experiment.metrics[["model", "chosen_power"]].iloc[0].tolist() == ["1", "29 41"]


def tokens(header, lines, **settings):
    path = write("t.csv", "\n".join([f"speaker,utterance,label,{header}", *lines]))
    found = listed("table", path, columns=["F1"], **settings).values()
    return [each.values if each.ok else each.reason for each in found]


def test_rows_that_are_frames_become_sequences(here):
    timed = ["s,u,a,0.02,3", "s,v,i,0,7", "s,u,a,0,1", "t,u,a,0,5", "s,u,a,0.01,2", "s,v,i,1,"]
    assert tokens("Time (s),F1", [*timed, "s,v,i,2,8"]) == [[1, 2, 3], [7, 8], [5]]
    untimed = [f"s,{name},a,{frame}" for name in "uv" for frame in range(8)]
    assert tokens("F1", untimed) == [list(range(8))] * 2
    assert (
        "repeat or are missing" in tokens("frame,F1", ["s,u,a,1,5", "s,u,a,1,6"], rows="frames")[0]
    )


def test_rows_that_may_be_repetitions_need_saying(here):
    twice = ["s,heed,i,1", "s,heed,i,2", "s,had,a,3", "s,had,a,4"]
    with pytest.raises(InputError, match=r"line 3: the utterance 'heed'.*`rows: frames`"):
        tokens("F1", twice)
    with pytest.raises(InputError, match="`rows: frames`"):
        tokens("time,F1", [f"s,heed,i,{onset},1" for onset in (0.4, 3.1, 9.7)])
    assert tokens("F1", twice, rows="tokens") == [[1], [2], [3], [4]]
    assert tokens("F1", twice, rows="frames") == [[1, 2], [3, 4]]
    assert tokens("F1", ["s,sa1,i,1", "s,sa1,a,2", "t,sa1,i,3"]) == [[1], [2], [3]]
    assert "differ in label" in tokens("F1", ["s,u,i,1", "s,u,a,2"], rows="frames")[0]
