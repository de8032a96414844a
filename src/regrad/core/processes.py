"""Work spread over threads, and over processes that never outlive this one."""

import ctypes
import gc
import logging
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import TypeVar

from regrad.core.errors import RegradError

PR_SET_PDEATHSIG = 1
QUEUED_PER_WORKER = 4
MAX_THREADS = 4  # more only wait for the GIL
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
CALM_THREADS = {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}
"""Beside a busy process, threads that spin while they wait make a look three times as long."""
LOG_FORMAT = "warning: %(message)s"

Item = TypeVar("Item")
Result = TypeVar("Result")


def end_with_parent() -> None:
    """Have Linux terminate this process when its parent dies, even by `kill -9`."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def keep_memory() -> None:
    """Have a frame's arrays reuse the last one's pages, since asking Linux for new ones takes a fifth of a look.

    glibc keeps up to twice the largest block that was freed, if that is under 32 MiB.
    """
    bytes(31 << 20)


def return_memory() -> None:
    """Hand freed memory back to Linux. glibc keeps what lies between blocks that are in use."""
    ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def for_good() -> Iterator[None]:
    """Around imports and models that last as long as the process. Searching them for garbage costs a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], workers: int | None) -> Iterator[Result]:
    """Results in order. `workers` defaults to all cores; one worker is this process."""
    workers = workers or len(os.sched_getaffinity(0))
    return map(function, items) if workers == 1 else in_processes(function, items, workers)


def in_processes(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Each has one thread."""
    os.environ.update(ONE_THREAD)  # workers that each start a thread for every core only slow each other
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield from in_order((pool.submit(function, item) for item in items), QUEUED_PER_WORKER * workers)
    except BrokenProcessPool as error:
        raise RegradError(
            "a worker process died, perhaps for lack of memory; run again with fewer --workers"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def threaded_map(function: Callable[..., Result], *items: Iterable[object]) -> list[Result]:
    """For work that is mostly compiled code, which runs without the GIL. A worker process keeps to one thread."""
    is_alone = os.environ.get("OMP_NUM_THREADS") == "1"
    with ThreadPoolExecutor(1 if is_alone else min(len(os.sched_getaffinity(0)), MAX_THREADS)) as pool:
        return list(pool.map(function, *items))


def in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """Draw only `ahead` futures beyond the one awaited, so that memory does not grow with the job."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _start_worker() -> None:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format=LOG_FORMAT)
