"""mf-report: the page's figures against the files behind them, and the page in a browser."""

import csv
import html
import io
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import BIN, ROOT

MARKUP = "</td><img src=x onerror=alert(1)><script>\"'&amp;  é"
NAME = "<b>my &amp; 'data' $(x).csv"


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        csv.writer(file).writerows([("user", "item", "rating"), *rows])


def section(page, name):
    """A section's tree. The page's markup is also XML, but for its named entities."""
    text = re.search(f'<section id="{name}">.*?</section>', page, re.DOTALL)[0]
    return ElementTree.fromstring(re.sub("&[a-z]+;", lambda m: html.unescape(m[0]), text))


def cells(tree):
    return [["".join(cell.itertext()) for cell in row] for row in tree.iter("tr") if row[0].tag == "td"]


def bars(figure):
    labels = (bar[0].text.removeprefix("from ").split(": ") for bar in figure.iter("rect"))
    return {float(start): int(count.replace(",", "")) for start, count in labels if count != "0"}


def make(folder, *arguments):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}
    settings = [f"BIN={BIN}", f"DATA={NAME}", "DEVICE=cpu", "ALGO=sgd", "EPOCHS=12", "AT=5"]
    flags = "TRAIN_FLAGS=--precision mixed --switch-sample 1 --switch-threshold 1"
    command = ["make", "-f", ROOT / "Makefile.data", *settings, flags, *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A tuned run on IDs full of markup: its entries, its folder and its page."""
    folder = tmp_path_factory.mktemp("study")
    random = np.random.default_rng(1)
    pairs = sorted({(int(150 * u * u), int(60 * i * i)) for u, i in random.random((3000, 2))})
    rows = [(f"{MARKUP}{u}", f"{MARKUP}{i}", 1 + (u + i * i) % 9 / 2) for u, i in pairs]
    write_csv(folder / NAME, rows)
    make(folder, "tune", "RANKS=2 4")
    make(folder, "report", "recommend", "TOP=8")
    return rows, folder / "out", (folder / "out/report.html").read_text(encoding="utf-8")


def test_distributions(study):
    rows, _, page = study
    users, items, values = map(bars, section(page, "data").iter("figure"))
    for axis, shown in enumerate((users, items)):
        assert shown == Counter(1 << n.bit_length() - 1 for n in Counter(r[axis] for r in rows).values())
    assert values == Counter(row[2] for row in rows)


def test_curves_and_switches(study):
    _, out, page = study
    log = [json.loads(line) for line in (out / "train.jsonl").read_text().splitlines()]
    training = section(page, "training")
    curve = [float(dot[0].text.split()[1]) for dot in next(training.iter("figure")).iter("circle")]
    assert curve == pytest.approx([epoch["train_rmse"] for epoch in log], rel=1e-4)
    switches = [
        [f"epoch {epoch['epoch']}", f"{side}s", ", ".join(map(str, groups))]
        for epoch in log
        for side in ("user", "item")
        if (groups := epoch.get(f"widened_{side}_groups"))
    ]
    assert switches
    assert cells(training) == switches


def test_metrics_sweep_and_times(study):
    _, out, page = study
    measured = json.loads((out / "eval.json").read_text())
    shown = cells(section(page, "metrics"))
    ranking = [f"{name}@5" for name in ("precision", "recall", "ndcg", "map", "hit_rate", "mrr", "coverage")]
    assert [row[0] for row in shown] == ["rmse", "mae", *ranking]
    for name, value, *others, verdict in shown:
        if name in ranking:
            bounds = [float(bound) for bound in others.pop(0).split(" to ") if bound]
            assert bounds == pytest.approx(measured["intervals"].get(name, []), abs=1e-4)
        baselines = [b[name] for b in measured["baselines"].values() if name in b]
        assert list(map(float, [value, *others])) == pytest.approx([measured[name], *baselines], abs=1e-4)
        wins = measured[name] > max(baselines) if "@" in name else measured[name] < min(baselines)
        assert ("better" in verdict) == wins
    points = csv.DictReader(io.StringIO((out / "tune/sweep.csv").read_text()))
    expected = [(point["rank"], point["chosen"] == "yes") for point in points]
    assert [(row[1], row[-1] == "chosen") for row in cells(section(page, "sweep"))] == expected
    assert [row[0] for row in cells(section(page, "times"))] == [
        "convert",
        "split",
        "group",
        "train",
        "evaluate",
        "refit",
        "all points of tune",
    ]


def test_a_metric_without_a_baseline_shows_none(run, study):
    figures = {"rmse": 2.0, "divergence": 3.0, "scored": 1, "cold": 0, "baselines": {"mean": {"rmse": 1.0}}}
    page = run("mf-report", study[1] / "model.mf", "--eval", "-", stdin=json.dumps(figures).encode()).stdout
    assert cells(section(page.decode(), "metrics"))[1] == ["divergence", "3.0000", "", ""]


def test_samples_are_the_lists_of_the_model(study, run):
    _, out, page = study
    listed = run("mf-recommend", out / "model.mf", "--seen", out / "all.mf", "-n", 8).stdout.decode()
    lists = list(csv.DictReader(io.StringIO(listed)))
    cards = section(page, "samples").findall("div/div")
    assert len(cards) == 3
    for card in cards:
        user = card.find("h3/bdi").text
        shown = cells(card.find("div/table[@class='list']"))
        assert [row[0] for row in shown] == [row["item"] for row in lists if row["user"] == user]


def test_an_unchanged_run_is_left_alone(study):
    out = study[1]
    before = (out / "report.html").stat().st_mtime_ns
    make(out.parent, "report")
    assert (out / "report.html").stat().st_mtime_ns == before


def report_of(run, rows):
    write_csv("r.csv", rows)
    run("mf-convert", "r.csv", "--values", "rating", "-o", "r.mf")
    run("mf-train", "r.mf", "--algo", "als", "-k", 2, "--epochs", 1, "--log", "log", "-o", "model.mf")
    return run("mf-report", "model.mf", "--data", "r.mf", "--log", "log").stdout.decode()


@pytest.mark.parametrize(
    "values",
    [[3], [0] * 50, np.linspace(-1e30, 1e30, 99), 1.2 ** np.arange(99), np.linspace(1e-30, 2e-30, 99)],
    ids=["one", "zeros", "huge", "skewed", "tiny"],
)
def test_awkward_values_are_all_counted(run, values):
    page = report_of(run, [(f"u{j // 9}", f"i{j % 9}", value) for j, value in enumerate(values)])
    assert sum(bars(section(page, "data").findall("div/figure")[2]).values()) == len(values)
    assert not re.search(r"\b(nan|inf)\b", page)


def test_any_bytes_in_an_id_give_valid_text(run):
    rows = [("a\x1b\udcff\udced\udca0\udc80", "x", 1), ("b" + "é" * 300, "y", 2), ("c\n", "y", 3)]
    users = {card.text for card in section(report_of(run, rows), "samples").iterfind("div/div/h3/bdi")}
    assert users == {r"a\x1b\xff\xed\xa0\x80", "b" + "é" * 99, r"c\x0a"}


@pytest.mark.parametrize(
    ("flag", "text", "reason"),
    [
        ("--log", '{"epoch": 1, "seconds": 1}\n{"epo', "record 2 is not JSON"),
        ("--log", "", "has no records"),
        ("--eval", '{"epoch": 1}', "give the file that mf-eval --json writes"),
        ("--sweep", "algo,rank\nsgd,1,2\n", "fits the header"),
        ("--sweep", "algo,rank,seconds,chosen\nsgd,1,2,no\n", "no metric"),
        ("--stages", "stage,seconds\ntrain,nan\n", "no number 'seconds'"),
    ],
)
def test_a_wrong_file_is_named(run, study, flag, text, reason):
    Path("wrong").write_text(text)
    message = run("mf-report", study[1] / "model.mf", flag, "wrong", "-o", "page", status=1).stderr.decode()
    assert "wrong: " in message
    assert reason in message
    assert os.listdir() == ["wrong"]


def find_browser():
    for name in ("chromium", "chromium-browser", "google-chrome"):
        path = shutil.which(name)
        # A snap cannot read the test's folder, and Ubuntu's stand-in for it is no browser.
        if path and not path.startswith("/snap/") and b"/snap/" not in Path(path).read_bytes()[:4096]:
            return path
    return pytest.skip("no Chromium or Chrome")


# Lays the page out at a desk's width and at a phone's, and prints what it finds.
PROBE = """<!DOCTYPE html><meta charset="utf-8"><pre></pre>
<iframe width="1200" srcdoc="PAGE"></iframe><iframe width="380" srcdoc="PAGE"></iframe>
<script>onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const all = selector => [...page.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect();
    const within = (a, b) => a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 1
      && a.bottom < b.bottom + 1;
    return {
      title: page.title,
      heading: all("h1")[0].innerText,
      sections: all("section").filter(s => box(s).height > 80).map(s => s.id),
      ids: all("#samples bdi").map(id => id.innerText),
      foreign: all("script, img, link, a, iframe, object, [src], [href]").length,
      charts: all("svg").filter(chart => box(chart).width > 250).length,
      clipped: all("svg :is(rect, circle, text)").filter(e => !within(box(e), box(e.closest("svg")))).length,
      broken: all("#metrics td bdi").filter(name => name.getClientRects().length > 1).length,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      colour: getComputedStyle(all("rect")[0]).fill,
    };
  }));</script>"""


def test_in_a_browser(study, tmp_path):
    rows, _, page = study
    (tmp_path / "probe.html").write_text(PROBE.replace("PAGE", html.escape(page)), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={tmp_path}/profile"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] if os.getuid() == 0 else []  # it refuses to start as root otherwise
    no_bus = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")}
    dom = subprocess.check_output(
        [find_browser(), *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()],
        env=os.environ | no_bus | {"HOME": str(tmp_path)},
        timeout=120,
    )
    desk, phone = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom.decode())[1]))
    for seen in (desk, phone):
        assert seen["title"] == seen["heading"] == NAME
        assert seen["sections"] == ["data", "training", "metrics", "sweep", "times", "samples"]
        assert len(seen["ids"]) > 20
        assert set(seen["ids"]) <= {name for row in rows for name in row[:2]}
        assert (seen["charts"], seen["foreign"], seen["clipped"], seen["overflow"]) == (6, 0, 0, 0)
        assert seen["broken"] == 0
        assert seen["colour"] != "rgb(0, 0, 0)"
