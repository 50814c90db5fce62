import gc
import weakref

import pytest

from die1va_dask.estimators import base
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


@pytest.fixture
def matrices(monkeypatch):
    """Weak references to every prepared matrix, with no collector of cycles to free them."""
    references, prepare = [], base.prepare

    def prepare_and_watch(*args):
        training = prepare(*args)
        references.append(weakref.ref(training.matrix.values))
        return training

    monkeypatch.setattr(base, "prepare", prepare_and_watch)
    gc.disable()
    yield references
    gc.enable()
