"""Seeded property tests, and no silent skips where GRAMSYM_NO_SKIPS is set."""

import gc
import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Compiling kernels makes much garbage, and each collection would walk all of PyTorch and JAX.
    gc.freeze()


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("GRAMSYM_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
