"""Sends lines to a filter, and waits for each answer before the next. usage: converse.py PROGRAM

It does so through pipes and through a terminal, and then sends them all at once.
"""

import os
import pty
import subprocess
import sys
import tty

LINES = [f"line {number}\n".encode() for number in range(300)]
program = sys.argv[1:]


def converse(send, receive):
    answers = b""
    for count, line in enumerate(LINES, 1):
        os.write(send, line)
        while answers.count(b"\n") < count:
            answers += os.read(receive, 100)
    os.write(send, b"end\n")
    return answers


with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
    through_pipes = converse(child.stdin.fileno(), child.stdout.fileno())
outer, inner = pty.openpty()
tty.setraw(inner)
with subprocess.Popen(program, stdin=inner, stdout=inner):
    through_terminal = converse(outer, outer)
at_once = subprocess.run(program, input=b"".join(LINES), stdout=subprocess.PIPE, check=True).stdout
assert through_pipes == through_terminal == at_once
sys.stdout.buffer.write(at_once)
