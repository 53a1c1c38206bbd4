import shutil
from dataclasses import replace

import pytest
from bench_samples import AWKWARD, record

from qlockstep.bench import BackendSpec, ExecutionOptions
from qlockstep.bench.report import summary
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
    assert [row[1:5] for row in summary.timing_rows(comparison)] == [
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
    assert summary.mean_ratios(summary.compare([first, edited])) == []


@pytest.mark.parametrize(
    ("gpu_times", "verdict"),
    [([0.9, 2, 0.5, 0.1], "from 12 qubits"), ([0.5, 0.5, 0.5, 2], "not at 16 qubits, the widest run")],
)
def test_the_crossover_is_where_the_gpu_leads_for_good(gpu_times, verdict):
    [comparison] = summary.compare(on_both_devices(gpu_times))
    assert [row[-1] for row in summary.crossovers(comparison)] == [verdict]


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
