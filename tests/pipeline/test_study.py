"""The paper's whole study, on synthetic letters laid out as TI-46 is."""

from collections import Counter
from itertools import product

from helpers import DEMO_RATE, command, demo_tokens, table, wav


def test_one_config_gives_every_table_and_the_figure(here):
    voices = sorted({row["speaker"] for row in demo_tokens("AB", 8)})
    for number, (sex, index) in enumerate(product("fm", range(1, 9))):
        speaker, taken = f"{sex}{index}", Counter()
        for row in (row for row in demo_tokens("AB", 8) if row["speaker"] == voices[number % 8]):
            session, side = "se" if row["split"] == "train" else "s1", (row["label"], row["split"])
            name = f"0{row['label'].lower()}{speaker}{session}t{taken[side]}.sph"
            taken[side] += 1
            signal = row["signal"] * (1 - number / 50)
            wav(
                f"corpora/ti46/ti_alpha/{row['split']}/{speaker}/{name}",
                signal,
                DEMO_RATE,
                format="NIST",
            )
    command(here, "run", "--configfile", "bundled:ti_alpha.yaml", "--quiet", "rules")

    def quoted(experiment):
        rows = table(here, f"ti_alpha_{experiment}")
        assert all(row["trials"] == "64" and "stand-in" not in row["note"] for row in rows)
        return sorted(
            round(100 * float(row["paper_error_rate"]), 1)
            for row in rows
            if row["paper_error_rate"]
        )

    assert quoted("multi_speaker") == [3.9, 4.1, 4.2, 10.6, 11.3, 29.0, 35.4, 49.4]
    assert quoted("speaker_independent") == [11.7, 11.7, 11.9, 27.5, 33.4, 40.0, 52.6]
    assert list(map(quoted, "ABCD")) == [[42.3], [42.3, 48.0], [29.9], [45.8]]
    results = here / "results/ti_alpha_multi_speaker"
    assert {"sweep-power.svg", "sweep-mixtures.svg"} <= {
        path.name for path in results.glob("figures/*")
    }
    assert "data:audio" not in (results / "report.html").read_text("utf-8")
