import os
import shutil
from pathlib import Path

import postgres
import pytest
from cohort import seeded_consortium
from support import ROOT, loaded_sites, write_manifest


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory):
    source = Path(os.environ.get("WEFT_TEST_BINARY", ROOT / "target/debug/weft"))
    copy = Path(shutil.copy(source, tmp_path_factory.mktemp("binary") / "weft-0.1.0-test"))
    write_manifest(copy)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEFT_BINARY", str(copy))
        patch.setenv("WEFT_RUNS", str(tmp_path_factory.mktemp("runs")))
        yield copy


@pytest.fixture
def fresh(tmp_path):
    return loaded_sites(tmp_path)


@pytest.fixture(scope="session")
def shared(tmp_path_factory, binary):
    """For tests that change nothing but the budget, so that they link only once."""
    return loaded_sites(tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="session")
def consortium(tmp_path_factory, binary):
    """The sites of `cohort.COHORT`. A study has the same noise in every run."""
    return seeded_consortium(tmp_path_factory.mktemp("cohort"))


@pytest.fixture(scope="session")
def postgres_address():
    with postgres.server() as address:
        yield address
