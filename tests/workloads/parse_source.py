"""parse_source.py [SECONDS]: parses and dumps Python source for that much CPU time."""

import argparse
import ast
import inspect
import sys
import time

source = inspect.getsource(argparse)
seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 3
while time.process_time() < seconds:
    ast.dump(ast.parse(source))
