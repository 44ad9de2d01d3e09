"""Which device is chosen, which thread uses it, and what happens when it fails. torch's CPU stands in for a GPU."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from meshkin import MeshkinError, filter_map, match, train
from meshkin.core.errors import DeviceWarning
from meshkin.core.gpu_setup import environment
from meshkin.core.matching.pmf.assignment import auction
from meshkin.core.runtime import backend, threads
from meshkin.core.runtime.backend import Backend, choose_backend
from meshkin.core.training.pairwise import PairTrainer
from shapes import chair

PAIR = chair(), chair(seat=0.5, levels=1)
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device\nCompile with...")


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture(scope="module")
def on_cpu():
    return match(*PAIR, device="cpu").barycentric


def test_an_unknown_device_is_refused():
    with pytest.raises(MeshkinError, match="'gpu'"):
        choose_backend("gpu")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_cuda_is_refused_and_auto_is_numpy():
    assert choose_backend("auto") == Backend()
    with pytest.raises(MeshkinError, match="no CUDA GPU"):
        choose_backend("cuda")


@pytest.mark.parametrize(
    ("cuda", "started", "apple", "auto", "best"),
    [(True, False, False, None, "cuda"), (True, True, True, "cuda", "cuda"), (False, False, True, None, "mps")],
)
def test_auto_takes_the_best_gpu_but_starts_one_only_for_lasting_work(monkeypatch, cuda, started, apple, auto, best):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: started)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
    assert choose_backend("auto") == Backend(auto)
    assert choose_backend("best") == choose_backend("auto", lasting=True) == Backend(best)


@pytest.fixture
def users(monkeypatch):
    """The thread of each operation on an array that came from `Backend.put`, on what seem to be eight cores."""
    seen, from_numpy = [], torch.from_numpy

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, *arguments, **options):
            seen.append(threading.get_ident())
            return super().__torch_function__(*arguments, **options)

    monkeypatch.setattr(torch, "from_numpy", lambda values: from_numpy(values).as_subclass(Watched))
    monkeypatch.setattr(threads, "_blas", lambda: threads.ThreadpoolController().select(user_api="none"))
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    return seen


@pytest.mark.slow
def test_only_the_calling_thread_touches_the_device_while_others_help(users, woman, man, man_on_woman, monkeypatch):
    from meshkin.core.analysis import shape

    helpers, prepare_surface = [], shape.prepare_surface
    monkeypatch.setattr(
        shape, "prepare_surface", lambda *given: helpers.append(threading.get_ident()) or prepare_surface(*given)
    )
    found = match(woman, man, device="torch-cpu")
    assert set(users) == {threading.get_ident()}
    assert len(helpers) > 2 and set(helpers) - set(users)  # more than two, as there were close-ups
    gaps = np.linalg.norm(found.carry(woman.vertices) - man_on_woman.carry(woman.vertices), axis=1)
    assert gaps.mean() < 2e-3 * woman.size()


@pytest.mark.slow
def test_a_programs_own_threads_take_turns_at_the_device(users):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: filter_map(*PAIR, samples=100, device="torch-cpu"), range(2)))
    assert np.count_nonzero(np.diff(users)) == 1


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_helpers_are_not_left_waiting_for_a_thread_that_has_failed(users, error):
    def helper(_):
        return threads.each(lambda _: threads.on_calling_thread(raising(error)), range(2))

    before = threading.active_count()
    with threads.all_cores(), pytest.raises(error):
        threads.each(helper, range(4))
    assert threading.active_count() <= before


@pytest.mark.parametrize(
    ("place", "error", "cause"),
    [
        ("matching.pmf.assignment.auction", torch.OutOfMemoryError("CUDA out of memory."), "The GPU ran out of memory"),
        ("matching.pmf.assignment.auction", NotImplementedError("aten::linalg_solve"), "The GPU lacks an operation"),
        ("matching.pmf.assignment.auction", TypeError("Cannot convert a MPS Tensor to float64"), "The GPU failed"),
        ("runtime.backend.check_finite", NO_KERNEL, "This torch was not built for the GPU"),  # in a helper's part
    ],
)
@pytest.mark.slow
def test_a_device_that_fails_hands_over_to_the_cpu_and_says_so(monkeypatch, on_cpu, place, error, cause):
    said = []
    monkeypatch.setattr(f"meshkin.core.{place}", raising(error))
    with pytest.warns(RuntimeWarning, match=cause):
        found = match(*PAIR, device="torch-cpu", progress=lambda _, doing: said.append(doing))
    assert np.array_equal(found.barycentric, on_cpu) and f"{cause}: using the CPU" in said


@pytest.mark.slow
def test_a_device_that_gives_no_numbers_has_failed(monkeypatch, on_cpu):
    monkeypatch.setattr(torch, "from_numpy", lambda values: torch.tensor(values) * (np.nan if values.ndim == 2 else 1))
    with pytest.warns(DeviceWarning):
        assert np.array_equal(match(*PAIR, device="torch-cpu").barycentric, on_cpu)
    with pytest.raises(FloatingPointError):
        auction(torch.full((3, 3), np.nan))


@pytest.mark.slow
def test_a_torch_that_does_not_load_is_passed_over_or_named(monkeypatch, on_cpu):
    monkeypatch.setattr(backend, "_gpus", raising(OSError("[WinError 1114] Error loading c10.dll")))
    with pytest.warns(DeviceWarning, match=r"c10\.dll"):
        assert np.array_equal(match(*PAIR, device="best").barycentric, on_cpu)
    with pytest.raises(MeshkinError, match=r"torch does not load .*c10\.dll"):
        match(*PAIR, device="cuda")


def test_auto_does_not_import_torch(monkeypatch):
    monkeypatch.delitem(sys.modules, "torch")
    assert choose_backend("auto") == Backend() and "torch" not in sys.modules


@pytest.mark.slow
def test_cancelling_is_no_failure_of_the_device():
    def cancel(done, _):
        if done >= 0.3:
            raise RuntimeError("cancelled")

    with pytest.raises(RuntimeError, match="cancelled"):  # and a DeviceWarning would be raised in its place
        match(*PAIR, device="torch-cpu", progress=cancel)


@pytest.mark.slow
def test_the_filter_and_the_test_button_fall_back_too(monkeypatch):
    monkeypatch.setattr(torch, "from_numpy", raising(NO_KERNEL))
    with pytest.warns(DeviceWarning):
        found = filter_map(*PAIR, [[0, 0]], samples=100, device="torch-cpu")
    assert np.array_equal(found.point_map, filter_map(*PAIR, [[0, 0]], samples=100, device="cpu").point_map)
    with pytest.warns(DeviceWarning):
        assert environment.tested_device("torch-cpu") == "the CPU"


@pytest.mark.slow
def test_training_carries_on_from_its_checkpoint_on_the_cpu(monkeypatch, tmp_path):
    descend, steps = PairTrainer.descend, []

    def failing_once(*arguments):
        steps.append(None)
        return raising(NO_KERNEL)() if len(steps) == 2 else descend(*arguments)

    monkeypatch.setattr(PairTrainer, "descend", failing_once)
    with pytest.warns(DeviceWarning):
        done = train((chair(seat) for seat in (0.3, 0.4, 0.5)), tmp_path / "m.npz", steps=2, device="torch-cpu")
    assert (done.resumed_at, len(done.losses)) == (1, 2) and (tmp_path / "m.npz").exists()
