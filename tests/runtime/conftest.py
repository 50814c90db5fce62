import pytest

from die1va_dask.runtime.schedulers import use_scheduler
from tests.runtime.support import COSTLY, DEFAULT, DESIGN, PUBLISHED, run, write_workflow


@pytest.fixture(scope="session")
def workflow(tmp_path_factory):
    return write_workflow(tmp_path_factory.mktemp("study"), DESIGN, PUBLISHED, COSTLY, DEFAULT)


@pytest.fixture(scope="session")
def expected(workflow):
    """The study on one thread, undisturbed."""
    with use_scheduler(workers=1):
        return run(workflow, workflow.parent / "run")
