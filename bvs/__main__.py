"""`python -m bvs` is the `bvs` command."""

from bvs.cli import main

main(prog_name="bvs")
