"""Opens a page in headless Chromium, and prints the kinds of element that it has, and its text."""

import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path

BLOCKS = {"p", "h1", "h2", "tr", "pre", "summary", "figcaption", "text"}


class Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.text = set(), ""

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.text += "\n" if tag in BLOCKS else " " * (tag == "td")

    def handle_data(self, data):
        self.text += data * (self.lasttag not in {"style", "title"})


with tempfile.TemporaryDirectory() as profile:
    command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={profile}"]
    command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--dump-dom", Path(sys.argv[1]).resolve().as_uri()]
    reader = Reader()
    reader.feed(
        subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    )
lines = ["elements: " + " ".join(sorted(reader.tags)), *reader.text.splitlines()]
sys.stdout.buffer.write("".join(f"{line}\n" for line in lines if line.strip()).encode())
