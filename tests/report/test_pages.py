"""The pages, in headless Chromium."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

HOSTILE = "</pre></script><img/src=x/onerror=document.title='hit'>"
CLAIMS = f"""
[[claim]]
id = "publish"
statement = "{HOSTILE}"
source = "Haria 2019"
engine = "native+herd7"
check = "suite"
file = "litmus/tso-bep"
settings = {{ engines = ["native", "herd7"], only = ["Publish+ofence"], table = true }}
canary.about = "No ehb."
canary.edits = [{{ file = "litmus/models/tso-bep.cat", old = "(co | ehb)", new = "co" }}]

[[claim]]
id = "counter"
statement = "The counter stays below two."
source = "Arithmetic"
engine = "tlc"
file = "specs/tla/Counter.cfg"
expect = "counterexample"
settings.bounds = "one counter"
"""
COUNTER = """---- MODULE Counter ----
EXTENDS Naturals
VARIABLES n, a, b, c
Init == n = 0 /\\ a = 0 /\\ b = 0 /\\ c = 0
Next == n' = n + 1 /\\ UNCHANGED <<a, b, c>>
Small == n < 2
====
"""


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not (program and shutil.which("chromedriver")) or program.startswith("/snap/"):
        pytest.skip("these need chromedriver and a browser; a snap cannot read the tests' files")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage"):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def visit(browser, tmp_path):
    def open_page():
        browser.get((tmp_path / "page.html").as_uri())
        assert browser.title.startswith("Perdure")
        assert not browser.find_elements(By.CSS_SELECTOR, "img, link, [src]")
        assert not browser.get_log("browser")
        return lambda css: [
            e for e in browser.find_elements(By.CSS_SELECTOR, css) if e.is_displayed()
        ]

    return open_page


def test_the_page_of_claims(perdure, write, root, tmp_path, visit):
    for folder in ("litmus", "refimpl"):
        shutil.copytree(root / folder, tmp_path / folder)
    write(CLAIMS, "specs/claims/mine.toml")
    write(COUNTER, "specs/tla/Counter.tla")
    write("INIT Init NEXT Next INVARIANT Small", "specs/tla/Counter.cfg")
    assert perdure("verify", "--root", ".", "--html", "page.html").returncode == 0
    shown = visit()

    publish, counter = shown(".entry")
    assert HOSTILE in publish.text
    assert shown("#agreement tbody tr")[0].text.count("agrees") == 2
    shown("#agreement a")[0].click()
    for fact in ("Haria 2019", "checked up to 1 test", "No ehb.", "herd7 7."):
        assert fact in publish.text
    assert "survives" in shown("svg")[0].text

    Select(shown("select[name=engine]")[0]).select_by_visible_text("tlc")
    assert shown(".entry") == [counter]
    shown(".entry > summary")[0].click()
    assert "n = 0" in shown(".steps li")[0].text
    shown(".controls button")[1].click()
    assert len(shown(".steps li")) == 1
    assert "/\\ n = 1" in [mark.text.strip() for mark in shown("mark")]
    assert shown(".controls output")[0].text == "step 2 of 3"

    shown("input")[0].send_keys("nothing says this")
    assert shown(".entry") == []


def test_the_page_of_litmus_tests(perdure, write, root, visit):
    text = (root / "litmus/tso-bep/epochs/Publish.litmus").read_text()
    tests = [write(text.replace("Publish", HOSTILE)), write(HOSTILE, "<b>.litmus")]
    assert perdure("litmus", *tests, "--html", "page.html").returncode == 2
    shown = visit()
    refusal, test = shown(".entry")
    assert refusal.text.startswith("<b>.litmus:1:1: error")
    assert f"LISA {HOSTILE}" in test.text
    assert len(shown("tbody tr")) == 4
    assert "lost" in shown("svg")[0].text


def test_the_page_of_a_crash_test(perdure, write, visit):
    program = """#include <libpmem.h>
#include <stdio.h>
int main(int count, char **words) {
    long *pool = pmem_map_file("pool", 4096, PMEM_FILE_CREATE, 0600, 0, 0);
    if (words[1][0] == 'c')
        return pool[64] && !pool[0] ? puts("%s") : 0;
    pool[0] = 1;
    pool[64] = 1;
}"""
    arguments = ("--run", "write", "--recover", "check", "--html", "page.html")
    assert perdure("crash", write(program % HOSTILE, "p.c"), *arguments).returncode == 1
    (bug,) = visit()("details.entry")
    for fact in ("missing flush", "p.c:7", "p.c:8", HOSTILE):
        assert fact in bug.text
