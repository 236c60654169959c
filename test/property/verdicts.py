"""What the lines of Inputs/driver.c and the compiler's diagnostics say about each nest."""

import re
from dataclasses import dataclass

FLAGS = set("IZO")  # invalid, division by zero, overflow


def lines_by_call(output):
    """The driver's lines, by their first word: the nest and the scenario, as in n17:3."""
    return {line.partition(" ")[0]: line for line in output.splitlines() if " flags " in line}


def nest_of(call):
    return call.partition(":")[0]


def results_of(line):
    return line.partition(" flags ")[0]


def flags_of(line):
    return set(line.partition(" flags ")[2])


@dataclass
class Expectation:
    """The lines of one call in the builds without the plugin.

    LLVM both adds and removes operations that raise flags, so only what the two agree on counts.
    """

    plain: str
    unoptimized: str
    hidden: frozenset = frozenset()  # Of operations that LLVM adds, but runs only in some copies.

    def raised(self):
        return flags_of(self.plain) | flags_of(self.unoptimized)

    def is_large(self):
        return ",large" in self.plain

    def traps(self):
        """The flags that must stay clear, so that their traps can be enabled."""
        raised = self.raised() | self.hidden
        return "" if "?" in raised else "".join(sorted(FLAGS - raised))

    def fault(self, line):
        if results_of(line) != results_of(self.plain):
            return "other results"
        plain, unoptimized = flags_of(self.plain) & FLAGS, flags_of(self.unoptimized) & FLAGS
        if flags_of(line) & FLAGS - plain - unoptimized - self.hidden:
            return "an invented flag"
        return "a lost flag" if plain & unoptimized - flags_of(line) else None


def owners_of_lines(text):
    """The nest that each line belongs to, by its number."""
    owners = [None]
    for line in text.splitlines():
        begins = re.match(r"(?://|!) (n\d+):", line)
        owners.append(begins[1] if begins else owners[-1])
    return owners


def diagnostics(text, printed, kind):
    """Yields (nest, message) for those of this kind about `text`; no nest if it has no place."""
    owners = owners_of_lines(text)
    for number, message in re.findall(rf"(?:\.(?:c|f90):(\d+):\d+: )?{kind}: (.*)", printed):
        yield owners[int(number or 0)], message


def words_by_nest(text, printed):
    """The set of (nest, "parallelized" or "transformed", word) that the remarks name."""
    words = set()
    for nest, remark in diagnostics(text, printed, "remark"):
        plain = re.sub(r"\([^)]*\)", "", remark)
        for heading, listed in re.findall(r"(parallelized|transformed): ([a-z, -]+)", plain):
            words |= {
                (nest, heading, item.split()[0]) for item in listed.split(",") if item.strip()
            }
    return words


def failed_passes(text, printed):
    """A -Wpass-failed warning for each nest that has any."""
    warnings = diagnostics(text, printed, "warning")
    return {nest: message for nest, message in warnings if "-Wpass-failed" in message}


def nests_that_forked(statistics):
    """Those with a loop that LOOPDEP_STATS counts as parallel at least once."""
    return set(re.findall(r"in \S*?(n\d+)\S* \(.*; [1-9]\d* parallel", statistics))


def nests_on_gpu(text, statistics):
    """Those with a loop that LOOPDEP_STATS counts as run on the GPU at least once."""
    owners = owners_of_lines(text)
    pattern = r"^loopdep: (?:\S*\.(?:c|f90):(\d+): )?(.*)\b[1-9]\d* on gpu"
    nests = set()
    for number, rest in re.findall(pattern, statistics, re.MULTILINE):
        named = re.search(r"in \S*?(n\d+)", rest)
        nests.add(named[1] if named else owners[int(number or 0)])
    return nests - {None}
