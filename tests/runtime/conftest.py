import pytest

from die1va_dask.runtime.schedulers import use_scheduler
from tests.runtime.support import COSTLY, DEFAULT, DESIGN, PUBLISHED, run, write_workflow


@pytest.fixture(scope="module", autouse=True)
def untrimmed():
    """A plain Dask cluster in another test leaves this set, and workers would inherit it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
        yield


@pytest.fixture(scope="session")
def workflow(tmp_path_factory):
    return write_workflow(tmp_path_factory.mktemp("study"), DESIGN, PUBLISHED, COSTLY, DEFAULT)


@pytest.fixture(scope="session")
def expected(workflow):
    """The study on one thread, undisturbed."""
    with use_scheduler(workers=1):
        return run(workflow, workflow.parent / "run")
