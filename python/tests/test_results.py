"""Reading results from the command and from a server."""

import csv
import json
import pickle
import re
import subprocess
import sys
import types
import typing
from datetime import date, datetime, timedelta, timezone
from html.parser import HTMLParser
from pathlib import Path

import pytest

import chiphours
from chiphours import types as shapes
from support import ROOT, chiphours_json, events, run

RUN = ROOT / "examples/preempted-run"
MONTH = ROOT / "examples/cluster-month"
PAIR = [MONTH / "logs/slurm-1289.out", MONTH / "logs/slurm-1302.out"]


def write_steps(path, count, job="a", **more):
    lines = (
        {"chiphours": 1, "job": job, "type": "step_start", "step": n, "time": 1767225600 + n} for n in range(count)
    )
    Path(path).write_text("".join(json.dumps(line | more) + "\n" for line in lines))
    return path


def conforms(value, shape):
    origin, parts = typing.get_origin(shape), typing.get_args(shape)
    if typing.is_typeddict(shape):
        fields = typing.get_type_hints(shape)
        wrong = [name for name in fields if name in value and not conforms(value[name], fields[name])]
        assert not wrong and shape.__required_keys__ <= value.keys(), shape
        return True
    if origin in (types.UnionType, typing.Union):
        return type(None) in parts if value is None else any(conforms(value, part) for part in parts)
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(conforms(item, parts[-1]) for item in items)
    return shape is typing.Any or isinstance(value, (int, float) if shape is float else shape)


@pytest.mark.parametrize(
    ("command", "paths", "flags", "typed"),
    [
        ("report", [RUN, MONTH], {"price": 2.5}, {"jobs": list[shapes.JobFigures]}),
        ("diagnose", [MONTH], {}, {"failures": list[shapes.DiagnosedFailure]}),
        ("compare", PAIR, {"accelerators": 8, "price": 2}, {"comparisons": list[shapes.ComparedRun]}),
        ("fleet", [MONTH], {"by": "account"}, {"total": shapes.FleetFigures, "groups": list[shapes.FleetGroup]}),
    ],
)
def test_each_gives_the_commands_json_in_its_declared_types(command, paths, flags, typed):
    result = getattr(chiphours, command)(*paths, **flags)
    arguments = [command, *paths, *(f"--{name}={value}" for name, value in flags.items())]
    assert result.json == chiphours_json(*arguments)
    for name, shape in typed.items():
        assert getattr(result, name) == result.json[name] and result.json[name] and conforms(result.json[name], shape)
    for table in result._TABLES if command != "report" else result._TABLES[:-1]:
        rows = result.rows(table)
        assert len({tuple(row) for row in rows}) <= 1
        assert not any(isinstance(cell, dict) for row in rows for cell in row.values())

    shown = subprocess.run(["chiphours", *arguments, "--format=csv"], capture_output=True, text=True, check=True)
    first, row = next(csv.DictReader(shown.stdout.splitlines())), result.rows()[0]
    numbers = [name for name in first if type(row.get(name)) is float]
    assert numbers and [row[name] for name in numbers] == pytest.approx([float(first[name]) for name in numbers])

    declared = getattr(shapes, f"{command.title()}Flags").__annotations__
    known = re.findall(r"--([a-z-]+)", subprocess.check_output(["chiphours", command, "--help"], text=True))
    assert {name.rstrip("_").replace("_", "-") for name in declared} <= set(known)


def test_rows_have_datetimes_and_unknown_stays_unknown():
    result = chiphours.report(RUN, write_steps("a.jsonl", 3, accelerators=8), steps=True)
    rows = {row["job"]: row for row in result.rows()}
    assert rows["a"]["start"] == datetime(2026, 1, 1, tzinfo=timezone.utc) and rows["mlp-demo"]["start"].microsecond
    assert rows["mlp-demo"]["accelerator_hours.productive"] is None and "accelerator_hours" not in rows["a"]
    assert [(row["step"], row["seconds"]) for row in result.rows("steps") if row["job"] == "a"] == [(0, 1), (1, 1)]
    with pytest.raises(ValueError, match="steps=True"):
        chiphours.report(RUN).rows("steps")
    with pytest.raises(ValueError, match="only jobs, attempts"):
        result.rows("atempts")


def test_pythons_values_are_spelled_as_flags():
    start = datetime(2026, 1, 1, 2, tzinfo=timezone(timedelta(hours=2)))
    seconds = [start + timedelta(seconds=n) for n in (10, 20, 25)]
    flags = {"stall_after": timedelta(minutes=2), "mtbf": 3600, "timezone": start.tzinfo, "one_job": False, "job": None}
    result = chiphours.report(
        write_steps("-a b.jsonl", 100), from_=seconds[0], to=1767225650, exclude=[tuple(seconds[1:])], **flags
    )
    assert (result.jobs[0]["total_seconds"], result.jobs[0]["excluded_seconds"]) == (35, 5)
    review = chiphours.fleet(MONTH, by=["account", "week"], from_=date(2026, 4, 1), price={"h100": 3})
    assert (review.json["by"], review.json["from"]) == (["account", "week"], "2026-04-01T00:00:00Z")
    assert list(review.rows()[0])[:2] == ["account", "week"] and len(chiphours.fleet(MONTH).rows()) == 1


def test_failures_gates_and_warnings_are_the_commands(caplog):
    for paths, flags, status, words in [(["nope"], {}, 1, "nope: no such file"), ([RUN], {"pric": 1}, 2, "--pric")]:
        with pytest.raises(chiphours.CommandError, match=words) as raised:
            chiphours.report(*paths, **flags)
        assert pickle.loads(pickle.dumps(raised.value)).status == status
    with pytest.raises(chiphours.GateError, match="is under 99%") as raised:
        chiphours.report(RUN, min_goodput=99)
    assert raised.value.result.jobs[0]["job"] == "mlp-demo"
    with pytest.raises(TypeError, match="no format"):
        chiphours.report(RUN, output="x.html")
    assert "was inferred" in chiphours.report(PAIR[0]).warnings[0] and "was inferred" in caplog.text


def test_a_job_that_is_open_can_be_read():
    with chiphours.Job("a") as job:
        for step in range(5):
            job.step(step)
        assert chiphours.report(job.folder).jobs[0]["attempts"][0]["last_step"] == 4


def tags(html):
    found, parser = {}, HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update({tag: dict(attributes)})
    parser.feed(html)
    return found


def test_a_notebook_gets_the_page_in_a_frame_with_an_origin_of_its_own(monkeypatch):
    result = chiphours.report(write_steps("a.jsonl", 3, job='"></iframe><b>'))
    monkeypatch.chdir("/")
    shown = tags(result._repr_html_())
    assert list(shown) == ["div", "iframe"] and shown["iframe"]["sandbox"] == "allow-scripts allow-downloads"
    assert shown["iframe"]["srcdoc"].replace('<base href="about:srcdoc">', "") == result.html()
    assert repr(result) == "<chiphours.Report jobs=1 warnings=0>"


def test_the_module_is_the_command_of_the_same_version():
    module = [sys.executable, "-m", "chiphours"]
    assert subprocess.check_output([*module, "--version"], text=True) == f"chiphours version {chiphours.__version__}\n"
    assert subprocess.run([*module, "report"], capture_output=True, check=False).returncode == 2


def push(server, *arguments):
    subprocess.run(["chiphours", "push", *arguments, "--server", server.url], check=True, capture_output=True)


def test_the_client_gives_the_commands_figures_over_any_number_of_pages(monkeypatch, server, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CHIPHOURS_SERVER", server.url)
    name = "a/b c?"
    push(server, write_steps("long.jsonl", 10_050, job=name, accelerators=8), "--label=team=a")
    push(server, *(write_steps(f"{n}.jsonl", 2, job=f"job-{n}") for n in range(105)))
    client, local = chiphours.Client(), chiphours.report("long.jsonl", price=2, steps=True)

    assert len({job["job"] for job in client.jobs().jobs}) == 106
    assert [row["labels.team"] for row in client.jobs(label={"team": "a"}).rows()] == ["a"]
    served = client.report(name, price=2)
    assert served.jobs[0]["cost"] == local.jobs[0]["cost"] and conforms(served.jobs, list[shapes.JobFigures])
    assert [{"job": name} | row for row in client.steps(name)] == local.rows("steps")
    assert [span["category"] for span in client.timeline(name)] == ["productive"]
    review = client.fleet(by="label:team", label={"team": "a"})
    assert review.total["allocated_accelerator_hours"] == pytest.approx(local.jobs[0]["total_accelerator_hours"])
    assert tags(served._repr_html_())["iframe"]["sandbox"] == "" and "<html" in review.html()
    assert client.report(name, stall_after=5)._repr_html_() is None

    with pytest.raises(chiphours.ServerError, match=r"^status 404: no such job$"):
        client.report("nope")
    with pytest.raises(chiphours.ServerError, match="price"):
        client.report(name, price=-1)
    with pytest.raises(TypeError, match="'pric' is not one of"):
        client.report(name, pric=2)


def test_the_client_sends_its_token_and_reads_the_workers(monkeypatch, server):
    server.stop()
    monkeypatch.setenv("CHIPHOURS_READ_TOKEN", "a-long-enough-read-token")
    server.start()
    chiphours.Job("a", server=server.url).close()
    total = chiphours.Client(server.url).workers("a", top=1)["total"]
    assert total["cpu_seconds"] == pytest.approx(events("worker_stats")[-1]["stats"]["cpu_seconds"])
    with pytest.raises(chiphours.ServerError) as raised:
        chiphours.Client(server.url, token="wrong").jobs()
    assert raised.value.status == 401


def test_the_manuals_example_runs():
    example = (ROOT / "docs/python-results.md").read_text().split("```python\n")[1].partition("```")[0]
    Path("examples").symlink_to(ROOT / "examples")
    done = run(example.replace("import pandas as pd", "class pd: DataFrame = list"))
    assert done.stdout.startswith("61.46"), done.stderr
