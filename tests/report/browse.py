"""Uses the HTML report of ./scenarios in Chromium, offline. Usage: browse.py REPORT SCREENSHOT-FOLDER"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Locator, Page, expect, sync_playwright


def scenario(page: Page, name: str) -> Locator:
    return page.locator(".case", has=page.locator(".name", has_text=name))


def filters_narrow_the_list(page: Page) -> None:
    shown = page.locator(".case:visible .badge")
    expect(shown).to_have_text(["failed", "failed", "passed", "skipped"])
    page.get_by_role("button", name="1 passed").click()
    expect(shown).to_have_text(["passed"])
    page.get_by_role("button", name="C3").click()
    expect(shown).to_have_text(["skipped"])
    page.get_by_role("button", name="C3").click()
    page.get_by_label("Filter").fill("no such words here")
    expect(page.get_by_text("No scenario matches.")).to_be_visible()
    page.get_by_label("Filter").fill("")
    expect(shown).to_have_count(4)


def each_actor_has_a_lane(page: Page) -> None:
    timeline = scenario(page, "wrong-size").locator(".timeline")
    for lane in ("Scenario", "Operator", "Services", "Cluster"):
        head = timeline.locator(".head").get_by_text(lane).bounding_box()
        entry = timeline.locator(f".{lane.lower()}.write .what").first.bounding_box()
        assert head and entry and head["x"] <= entry["x"] < head["x"] + head["width"], lane


def a_write_opens_its_diff(page: Page) -> None:
    write = (
        scenario(page, "wrong-size")
        .locator(".timeline details", has=page.locator(".operator"))
        .filter(has=page.locator("del"))
    )
    expect(write.first.locator(".diff")).to_be_hidden()
    write.first.locator("summary").click()
    expect(write.first.locator("ins").first).to_be_visible()


def the_fault_and_the_failing_step_stand_out(page: Page) -> None:
    case = scenario(page, "wrong-size")
    expect(case.locator(".failing").first).to_contain_text("expect: etcdcluster/example")
    parts = (".fault .what", ".operator.write .what", ".failing", ".step:not(.failing)")
    colours = {case.locator(part).first.evaluate("part => getComputedStyle(part).backgroundColor") for part in parts}
    assert len(colours) == len(parts), colours


def markup_stays_text(page: Page) -> None:
    case = scenario(page, "markup")
    case.locator("> summary").click()
    case.locator(".timeline summary").first.click()
    expect(case.locator(".diff")).to_contain_text("<img src=x")
    expect(page.locator("img")).to_have_count(0)
    expect(page).to_have_title("Understudy: 1 passed, 2 failed, 1 skipped")


def main(report: Path, screenshots: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 1300, "height": 900})
        requests: list[str] = []
        errors: list[str] = []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(report.as_uri())
        filters_narrow_the_list(page)
        each_actor_has_a_lane(page)
        a_write_opens_its_diff(page)
        the_fault_and_the_failing_step_stand_out(page)
        markup_stays_text(page)
        assert (requests, errors) == ([report.as_uri()], []), (requests, errors)

        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=screenshots / "light.png", full_page=True)
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size({"width": 480, "height": 900})
        page.screenshot(path=screenshots / "dark-narrow.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
    print("ok -- the report works in Chromium")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
