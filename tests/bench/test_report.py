import re
import shutil
from dataclasses import replace

import pytest
from bench_samples import AWKWARD, record

from qlockstep.bench import BackendSpec, ExecutionOptions, FidelityMetric, FidelityResult
from qlockstep.bench.report import summary, tables
from qlockstep.bench.report.page import write_report


def on_both_devices(gpu_times):
    return [
        own
        for width, seconds in zip((4, 8, 12, 16), gpu_times, strict=True)
        for own in (record("cpu", width, provider="sim"), record("gpu", width, [seconds], device="GPU", provider="sim"))
    ]


def test_a_ratio_pools_the_runs_and_spans_their_extremes():
    records = [record("rival", times=[4, 6]), record("qlockstep", times=[1, 2, 4]), record("rival", times=[12])]
    [comparison] = summary.compare(records)
    assert [row[1:5] for row in tables.timing_rows(comparison)] == [
        ["qlockstep (double)", "2 s", "1 s to 4 s", "baseline"],
        ["rival (double)", "6 s", "4 s to 12 s", "3x (1 to 12)"],
    ]


def test_only_checked_real_results_are_ranked():
    unranked = [record(status, status=status) for status in ("wrong", "unchecked", "timeout")]
    unranked += [record(BackendSpec("made_up", "stub", synthetic=True)), record(BackendSpec("m", "m", simulation=True))]
    [comparison] = summary.compare([record(), *unranked])
    assert [series.label for series in comparison.series] == ["sim (double)"]


def test_other_threads_machines_and_circuits_are_not_pooled():
    first = record()
    others = [
        replace(first, options=ExecutionOptions(precision="double", threads=8)),
        replace(first, environment=replace(first.environment, cpu="other chip")),
    ]
    assert len(summary.compare([first, *others])[0].series) == 3
    edited = replace(record("rival"), circuit=replace(first.circuit, sha256="edited"))
    assert tables.mean_ratios(summary.compare([first, edited])) == []


@pytest.mark.parametrize(
    ("gpu_times", "verdict"),
    [([0.9, 2, 0.5, 0.1], "from 12 qubits"), ([0.5, 0.5, 0.5, 2], "not at 16 qubits, the widest run")],
)
def test_the_crossover_is_where_the_gpu_leads_for_good(gpu_times, verdict):
    [comparison] = summary.compare(on_both_devices(gpu_times))
    assert [row[-1] for row in tables.crossovers(comparison)] == [verdict]


def changed(own, **fields):
    """Each keyword names a part of the record, and gives the changes to it."""
    return replace(own, **{part: replace(getattr(own, part), **changes) for part, changes in fields.items()})


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"options": {"precision": "single"}}, "precision (single, not double)"),
        ({"options": {"threads": 1}}, "threads (1, not 2)"),
        ({"options": {"shots": 100}}, "shots (100, not 0)"),
        ({"environment": {"host": "other"}}, "machine"),
        ({"environment": {"cores": 64}, "options": {"threads": 64}}, "machine and threads (64, not 2)"),
    ],
)
def test_unlike_runs_get_no_ratio_but_a_reason(change, told, tmp_path):
    records = [record("qlockstep"), changed(record("rival", times=[7]), **change)]
    comparisons = summary.compare(records)
    cells = [row[4] for comparison in comparisons for row in tables.timing_rows(comparison)]
    assert cells == ["baseline", f"no ratio: differs in {told}"]
    assert tables.mean_ratios(comparisons) == []
    assert [row[2] for row in tables.unlike_runs(comparisons)] == [told]
    write_report(records, tmp_path / "report.html")
    assert "7x" not in re.sub("base64,[^>]*", "", (tmp_path / "report.html").read_text())


def test_each_rival_is_set_beside_the_baseline_of_its_own_precision():
    single = [
        changed(record(name, times=[time]), options={"precision": "single"})
        for name, time in (("qlockstep", 0.5), ("narrow", 4))
    ]
    comparisons = summary.compare([record("qlockstep"), record("wide", times=[3]), *single])
    assert [row[1:5] for row in tables.mean_ratios(comparisons)] == [
        ["narrow (single)", "qlockstep (single)", "1", "8x"],
        ["wide (double)", "qlockstep (double)", "1", "3x"],
    ]
    assert tables.unlike_runs(comparisons) == []


def test_the_mean_is_geometric_and_stands_beside_the_cores():
    ours = [changed(record("qlockstep", width), result={"cores_used": 1.9}) for width in (4, 8)]
    theirs = [changed(record("rival", own, [own]), result={"cores_used": 1.0}) for own in (4, 8)]
    theirs[1] = changed(theirs[1], result={"times_s": [100], "machine_was_busy": True})
    [row] = tables.mean_ratios(summary.compare(ours + theirs))
    shown = dict(zip(tables.RATIO_COLUMNS, row, strict=True))
    assert shown["Time ratio, geometric mean"] == "20x"
    assert (shown["Cores used"], shown["The baseline's"]) == ("1.0, machine busy", "1.9")


def test_a_gpu_is_not_set_beside_the_cpu_of_another_machine():
    cpu, gpu = on_both_devices([0.1] * 4)[:2]
    assert tables.crossovers(*summary.compare([cpu, changed(gpu, environment={"host": "other"})])) == []


def test_the_page_has_dates_fidelities_and_the_cost_of_patterns(tmp_path):
    fidelities = [
        FidelityResult(1 - 3e-12, FidelityMetric.STATE, "a"),
        FidelityResult(0.97, FidelityMetric.HELLINGER, "a"),
    ]
    simulator = changed(record("sim", times=[0.002]), result={"fidelities": fidelities, "machine_was_busy": True})
    pattern = record(BackendSpec("mbqc", "qlockstep", simulation=True), created="2026-03-04T05:06:07+00:00")
    made_up = record(BackendSpec("stub", "stub", synthetic=True))
    figures = {"figures": {"rounds": 1234, "clock_cycles": 3702}}
    write_report([simulator, changed(pattern, result=figures), changed(made_up, result=figures)], tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "measured 2026-01-01 to 2026-03-04" in page
    assert "<td>state 1 - 3e-12, Hellinger 0.97</td>" in page
    assert page.count("<td>1,234</td><td>3,702</td><td></td><td>sim (double) 2 ms</td>") == 1
    assert "busy during 1 of" in page


@pytest.fixture
def awkward_report(tmp_path):
    records = [*on_both_devices([3, 2, 0.5, 0.1]), record("slow", status="timeout", reason=AWKWARD)]
    records.append(record(AWKWARD, circuit=AWKWARD, tags=[AWKWARD], notes=AWKWARD, run_id=AWKWARD))
    write_report(records, tmp_path / "report.html")
    return tmp_path / "report.html"


def test_text_does_not_become_markup(awkward_report):
    page = awkward_report.read_text(encoding="utf-8")
    assert "&lt;b id" in page
    assert "<b id" not in page


@pytest.mark.sdks
@pytest.mark.parametrize("window_width", [1280, 500])
def test_the_page_in_a_browser(awkward_report, window_width):
    from selenium import webdriver

    driver = shutil.which("chromedriver")
    assert driver, "This test needs Chromium and its driver, as from apt install chromium-driver."
    options = webdriver.ChromeOptions()
    # Chromium's sandbox cannot start as root, which CI is.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", f"--window-size={window_width},900"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.get(awkward_report.as_uri())

        def text(selector):
            return browser.find_element("css selector", selector).text

        assert browser.execute_script("return [...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert "from 12 qubits" in text("#crossover")
        assert (text("#runs").count(AWKWARD), text("#failures").count(AWKWARD)) == (3, 1)
        assert browser.find_elements("id", "bold") == []
        assert "0.1x" not in text("details")
        browser.find_element("tag name", "summary").click()
        assert "0.1x" in text("details")
        assert browser.get_log("browser") == []
