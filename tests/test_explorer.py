"""The explorer page, opened from disk in headless Chromium and compared with Python."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import BSpline

import gramsym as gs

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs" / "explorer"
ENDS = ["periodic", "clamped", "extended"]

# One call into the browser visits every degree and derivative that the menus offer.
SWEEP = """ends => {
  const get = id => document.getElementById(id);
  const choose = (id, value) => {
    get(id).value = value;
    get(id).dispatchEvent(new Event("change", {bubbles: true}));
  };
  const offered = id => [...get(id).options].map(option => Number(option.value));
  choose("ends", ends);
  return offered("degree").flatMap(degree => {
    choose("degree", degree);
    return offered("derivative").map(derivative => {
      choose("derivative", derivative);
      const ids = ["energy", "fraction", "estimate", "error"];
      const cells = [...get("matrix").querySelectorAll("td")];
      const root = document.documentElement;
      return {
        degree, derivative, ...Object.fromEntries(ids.map(id => [id, get(id).textContent])),
        labels: cells.map(cell => cell.getAttribute("aria-label")),
        overflow: [root, ...cells].some(box => box.scrollWidth > box.clientWidth),
      };
    });
  });
}"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield browser
        browser.close()


@contextmanager
def opened(browser, **options):
    """The page, which must log nothing and load nothing from outside its folder."""
    with browser.new_context(offline=True, **options) as context:
        page, problems, requests = context.new_page(), [], []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((FOLDER / "index.html").as_uri())
        yield page
        assert problems == []
        assert {url.rpartition("/")[0] for url in requests} == {FOLDER.as_uri()}


@pytest.fixture
def page(browser):
    with opened(browser, viewport={"width": 1280, "height": 900}) as page:
        yield page


@pytest.fixture
def phone(browser):
    with opened(browser, viewport={"width": 320, "height": 640}, has_touch=True) as page:
        yield page


def number(text):
    return Fraction(text.replace("−", "-"))


def coefficients(page):
    values = page.locator(".handle").evaluate_all("all => all.map(one => one.ariaValueNow)")
    return [Fraction(value) for value in values]


def shown_energy(page):
    return number(page.text_content("#fraction"))


def cell_count(degree, ends):
    return 8 if ends == "periodic" else 8 - degree


def exact_energy(c, degree=3, derivative=2, ends="periodic"):
    entries = gs.table(degree, derivative).entries(cell_count(degree, ends), ends)
    return sum(c[i] * value * c[j] for (i, j), value in entries.items())


def midpoint_rule(c, count, degree=3, derivative=2, ends="periodic"):
    cells = cell_count(degree, ends)
    knots = np.arange(-degree, cells + degree + 1.0)
    knots = knots.clip(0, cells) if ends == "clamped" else knots
    spline = BSpline(knots, np.resize(np.array(c, float), cells + degree), degree)
    x = (np.arange(count) + 0.5) * cells / count
    return cells * np.mean(spline(x, derivative) ** 2)


def handle(page, j):
    return page.get_by_role("slider", name=f"Coefficient {j}")


def entry(page, i, j):
    return page.locator("#matrix td").nth(8 * i + j)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_tables_are_fresh(tmp_path):
    fresh = tmp_path / "tables.js"
    subprocess.run([sys.executable, ROOT / "tools" / "explorer_data.py", fresh], check=True)
    stale = fresh.read_text() != (FOLDER / "tables.js").read_text()
    assert not stale, "run python tools/explorer_data.py"


@pytest.mark.parametrize("ends", ENDS)
def test_every_choice_agrees_with_python_and_fits_a_phone(phone, ends):
    c, views = coefficients(phone), phone.evaluate(SWEEP, ends)
    choices = [(view["degree"], view["derivative"]) for view in views]
    assert choices == [(p, r) for p in range(8) for r in range(p + 1)]
    for (p, r), view in zip(choices, views, strict=True):
        cells = cell_count(p, ends)
        space = gs.Space.uniform(degree=p, cells=cells, ends=ends)
        energy = gs.gram(space, r).energy(np.array(c, float))
        assert number(view["fraction"]) == exact_energy(c, p, r, ends), (p, r)
        assert float(number(view["fraction"])) == pytest.approx(energy, rel=1e-11), (p, r)
        assert float(number(view["energy"])) == pytest.approx(energy, rel=1e-5), (p, r)

        estimate = midpoint_rule(c, 12, p, r, ends)
        assert float(number(view["estimate"])) == pytest.approx(estimate, rel=1e-5), (p, r)
        size, _, side = view["error"].replace("no error", "0").partition("% too ")
        error = float(number(size)) / (-100 if side == "low" else 100)
        assert error == pytest.approx(estimate / energy - 1, rel=6e-3, abs=1e-11), (p, r)

        entries = gs.table(p, r).entries(cells, ends)
        matrix = [number(label.partition(",")[0]) for label in view["labels"]]
        assert matrix == [entries.get(divmod(k, 8), 0) for k in range(64)], (p, r)
        assert not view["overflow"], (p, r)


def test_a_constant_has_exactly_no_energy(page):
    page.get_by_role("button", name="Make constant").click()
    assert set(coefficients(page)) == {Fraction(3, 10)}
    views = [view for view in page.evaluate(SWEEP, "clamped") if view["derivative"]]
    shown = {(view["energy"], view["fraction"], view["estimate"], view["error"]) for view in views}
    assert shown == {("0", "0", "0", "no error")}


def test_dragging_moves_one_coefficient_with_the_mouse(page):
    before, (x, y) = coefficients(page), centre(handle(page, 3))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 90, y + 60, steps=3)
    assert centre(handle(page, 3)) == pytest.approx((x, y + 60), abs=1)
    page.mouse.move(x, y + 500)
    page.mouse.up()
    page.mouse.move(*centre(handle(page, 3)))
    after = coefficients(page)
    assert after == [*before[:3], -1, *before[4:]]
    assert shown_energy(page) == exact_energy(after)
    page.get_by_role("button", name="Reset curve").click()
    assert coefficients(page) == before


def test_touch_drags_the_nearest_coefficient_and_reads_an_entry(phone):
    phone.get_by_label("Ends").select_option("clamped")
    phone.get_by_role("button", name="Make constant").tap()
    # Coefficient 1 lies so close that its touch target covers the centre of coefficient 0.
    x, y = centre(handle(phone, 0))
    screen = phone.context.new_cdp_session(phone)
    for kind, offsets in ("touchStart", [0]), ("touchMove", [40]), ("touchEnd", []):
        points = [{"x": x, "y": y + offset} for offset in offsets]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert centre(handle(phone, 0)) == pytest.approx((x, y + 40), abs=1)
    assert coefficients(phone)[1:] == [Fraction(3, 10)] * 7
    entry(phone, 0, 0).tap()
    assert phone.text_content("#entry-value") == "12"


def test_keyboard_reaches_and_works_every_control(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    before = coefficients(page)
    press("Tab", "Tab", "ArrowDown", "Tab", "ArrowDown", "Tab", "ArrowDown")
    press("Tab", "ArrowUp", "PageUp", "Tab", "Shift+ArrowDown", "Tab", "End", "ArrowUp")
    press("Tab", "Home")
    c = [before[0] + Fraction(11, 100), before[1] - Fraction(1, 10), 1, -1, *before[4:]]
    assert coefficients(page) == c
    assert shown_energy(page) == exact_energy(c, 4, 3, "clamped")
    page.get_by_role("status").filter(has_text=page.text_content("#energy")).wait_for(timeout=5000)

    press(*["Tab"] * 6, "Enter")
    assert shown_energy(page) == 0
    press("Tab", "Tab", "ArrowRight")
    assert page.text_content("#sample-count") == "13"
    press("Tab", "Home", "ArrowLeft", "ArrowDown", "ArrowDown", "ArrowRight")
    assert entry(page, 2, 1).evaluate("cell => cell === document.activeElement")
    assert number(page.text_content("#entry-value")) == gs.table(4, 3).entries(4, "clamped")[2, 1]
    assert page.locator("#matrix [tabindex='0']").count() == 1


def test_hover_shows_exact_entries_and_corner_bands(page):
    for j, tap in enumerate(["8/3", "−3/2", "0", "1/6", "0", "1/6", "0", "−3/2"]):
        entry(page, 0, j).hover()
        assert page.text_content("#entry-value") == tap
        assert page.locator(".handle.marked").all_inner_texts() == sorted({"c0", f"c{j}"})
    corners = page.locator("#matrix td").evaluate_all("all => all.map(c => c.matches('.corner'))")
    assert corners == [abs(i - j) >= 5 for i in range(8) for j in range(8)]
    page.get_by_label("Ends").select_option("extended")
    assert page.locator("td.corner").count() == 0


def test_sliders_raise_the_energy_and_refine_the_estimate(page):
    energies = []
    for roughness in "0", "50", "100":
        page.get_by_label("Roughness").fill(roughness)
        energies.append(shown_energy(page))
    assert 0 < energies[0] < energies[1] < energies[2] == exact_energy(coefficients(page))
    for count in 1, 200:
        page.get_by_label("Samples").fill(str(count))
        estimate = float(number(page.text_content("#estimate")))
        assert estimate == pytest.approx(midpoint_rule(coefficients(page), count), rel=1e-5)
        assert page.locator("#integrand .sample").count() == count


def test_the_python_snippet_prints_the_shown_energy(page, capsys):
    page.get_by_label("Degree").select_option("1")
    page.get_by_label("Ends").select_option("extended")
    assert page.get_by_label("Derivative", exact=True).input_value() == "1"
    exec(page.text_content("#code"), {})
    assert float(capsys.readouterr().out) == pytest.approx(float(shown_energy(page)), rel=1e-12)


def test_colours_follow_the_system_scheme(page):
    def lightness(name):
        colour = page.evaluate("name => getComputedStyle(document.body)[name]", name)
        return np.mean([int(part) for part in colour[4:-1].split(",")])

    assert lightness("color") < 60 < 200 < lightness("backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert lightness("backgroundColor") < 60 < 200 < lightness("color")
