import base64
import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HEADLESS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"""
SHOPS = "name,<i>東京 $x$,y\n<script>document.title='run'</script>,0,0\n<b>,1,0\n<b>c,10,1\n<b>d,11,1\n"
PROBE = """<iframe src="report.html" width="360"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document;
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title, text: page.body.innerText, markup: page.querySelectorAll("script, b, i").length,
    pictures: [...page.images].map(image => image.naturalWidth > 0),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};
</script>"""


def page():
    return Path("report.html").read_text(encoding="utf-8")


def test_the_page_stands_alone_and_tells_the_answer(foci):
    foci.write("shops.csv", SHOPS)
    foci.run("cluster shops.csv -k 2 --objective kmedian --certify 1 --report report.html")
    assert "2 clusters in shops.csv" in page() and "sum of distances, is 2. It is proved optimal" in page()
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', page())
    picture = ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))
    assert "<i>東京 $x$" in "".join(picture.itertext())
    assert not re.search(r"<(script|b|i)>", page()) and "&lt;i&gt;東京 $x$: 10.5 (overall 5.5)" in page()


@pytest.mark.parametrize(
    ("content", "arguments", "words"),
    [
        ("pet,home\ncat,flat\ncat,flat\ndog,farm\n", "cluster --as categories -k 2", "pet = dog: 100% (overall 33%)"),
        ("source,target\na,b\nb,c\nc,d\n", "cluster --as edges --radius 1", "bring every point within 1."),
        ("x,group\n1,a\n2,a\n9,b\n", "evaluate --labels group", "were given as 2 clusters"),
        ("x,y,z\n1,1,0\n2,1,1\n9,3,5\n", "cluster -k 2 --objective minsum --scale", "points of each are close"),
        ("pet\ncat\ncat\ndog\n", "cluster --header --as categories -k 2 --objective diameter", "to the far side"),
        ("x,y\n1,1\n2,1\n9,3\n", "sweep -k 1-3", "How many clusters in data.csv?"),
    ],
)
def test_other_answers(foci, content, arguments, words):
    foci.write("data.csv", content)
    foci.run(f"{arguments} data.csv --report report.html")
    assert words in page() and "proved optimal" not in page()


def test_refusals_come_before_the_work(foci, monkeypatch):
    assert "must end in .html" in foci.error("cluster absent.csv -k 2 --report page.pdf")
    monkeypatch.setattr("foci._support.extras.find_spec", lambda name: None)
    assert 'pip install ".[plot]"' in foci.error("cluster absent.csv -k 2 --report page.html")


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")
def test_in_a_browser_on_a_narrow_screen(foci, tmp_path):
    foci.write("shops.csv", SHOPS)
    foci.run("sweep shops.csv -k 1-4 --pick 4 --objective kcenter --report report.html")
    foci.write("probe.html", PROBE)
    flags = HEADLESS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *flags, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(unescape(re.search("<pre>(.*)</pre>", dom, re.DOTALL)[1]))
    assert (seen["title"], seen["markup"], seen["overflow"]) == ("4 clusters in shops.csv", 0, 0)
    assert seen["pictures"] == [True, True] and "<script>document.title='run'</script>" in seen["text"]
