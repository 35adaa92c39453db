import subprocess

from conftest import ROOT


def test_the_operator_page_is_what_the_program_prints(snugfit):
    printed = subprocess.run([snugfit.path, "operators"], capture_output=True, check=True).stdout
    page = ROOT / "docs/operators.md"
    assert page.read_bytes() == printed, f"out of date: snugfit operators > {page}"
