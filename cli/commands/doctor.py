"""Say what this machine or a board has, what it lacks, and the command that mends it."""

from argparse import ArgumentParser, Namespace

from armlet.cli import options
from armlet.cross import doctor
from armlet.cross.probe import probe
from armlet.cross.ssh import connect


def add_arguments(parser: ArgumentParser) -> None:
    options.add_machine(parser)


def run(args: Namespace) -> int:
    if args.ssh is not None:
        with connect(args.ssh, args.ssh_config) as connection:
            findings = doctor.examine_probed(probe(connection))
    else:
        findings = doctor.examine_emulated(options.board(args)) if args.board else doctor.examine_this_machine()
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        state = "ok" if finding.remedy is None else "PROBLEM" if finding.is_fatal else "missing"
        print(f"{state:7}  {finding.subject:{width}}  {finding.detail}")
        if finding.remedy:
            print(f"{'':7}  {'':{width}}  {finding.remedy}")
    return int(any(finding.is_fatal for finding in findings))
