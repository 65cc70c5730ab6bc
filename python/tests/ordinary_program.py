"""A training script that uses processes, threads, asyncio and signals in an order that its seed chooses.

Arguments: the seed, and `recorded` or `plain`. All that it prints, and its exit status, must be the same for both.
"""

import asyncio
import concurrent.futures
import contextlib
import copy
import ctypes
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time


class NoJob(contextlib.nullcontext):
    def step(self, step):
        pass

    def event(self, name):
        return contextlib.nullcontext()

    checkpoint = event


if sys.argv[2] == "recorded":
    import chiphours

    job = chiphours.Job("ordinary")
else:
    job = NoJob()
random.seed(int(sys.argv[1]))


def say(*words):
    print(*words, flush=True)


def square(number, given=None):
    with (given or job).event("eval"):
        return number * number


def some_context():
    return multiprocessing.get_context(random.choice(["fork", "fork", "spawn", "forkserver"]))


def signal_self(number):
    os.kill(os.getpid(), number)


def wait_for(condition):
    while not condition():
        time.sleep(0.001)


def fork():
    ending = random.choice([lambda: os._exit(3), lambda: sys.exit(4), lambda: signal_self(signal.SIGTERM)])
    if (child := os.fork()) == 0:
        square(2)
        ending()
        time.sleep(60)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def process():
    child = some_context().Process(target=square, args=[3, job])
    child.start()
    child.join()
    return child.exitcode


def terminated_process():
    child = some_context().Process(target=time.sleep, args=[60])
    child.start()
    child.terminate()
    child.join()
    return child.exitcode


def pool():
    with some_context().Pool(2) as workers:
        return workers.map(square, range(4))


def executor():
    with concurrent.futures.ProcessPoolExecutor(1, some_context()) as workers:
        return list(workers.map(square, range(3), [job] * 3))


def threads():
    with concurrent.futures.ThreadPoolExecutor(4) as workers:
        return sum(workers.map(square, range(200), [copy.deepcopy(job)] * 200))


def command():
    return subprocess.run(["sh", "-c", "kill $$"], preexec_fn=random.choice([None, os.getpid]), check=False).returncode


def handled_signal():
    number, taken = random.choice([signal.SIGUSR1, signal.SIGTERM, signal.SIGALRM]), []
    previous = signal.signal(number, lambda *_: taken.append(square(5)))
    signal_self(number)
    wait_for(lambda: taken)
    signal.signal(number, previous)
    return number.name, taken


async def wait_in_loop(number):
    taken = asyncio.Queue()
    asyncio.get_running_loop().add_signal_handler(number, taken.put_nowait, number.name)
    signal_self(number)
    first = await taken.get()
    child = await asyncio.create_subprocess_exec("false")
    return first, await child.wait(), await asyncio.to_thread(square, 6), taken.qsize()


def event_loop():
    return asyncio.run(wait_in_loop(random.choice([signal.SIGUSR1, signal.SIGTERM])))


def own_wakeup_file():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    previous = signal.set_wakeup_fd(writer)
    signal.signal(signal.SIGUSR2, lambda *_: None)
    signal_self(signal.SIGUSR2)
    wait_for(lambda: signal.SIGUSR2 in os.read(reader, 100))
    return previous, signal.set_wakeup_fd(previous) == writer


def returns():
    pass


def raises():
    raise MemoryError


def exits():
    sys.exit(7)


def interrupted():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal_self(signal.SIGINT)
    time.sleep(60)


def terminated():
    signal_self(signal.SIGTERM)
    time.sleep(60)


def terminated_while_stuck():
    """A mutex that is locked twice ignores signals, as a collective does."""
    threading.Timer(0.05, signal_self, [signal.SIGTERM]).start()
    mutex = ctypes.create_string_buffer(64)
    for _ in range(2):
        ctypes.CDLL(None).pthread_mutex_lock(mutex)


def terminated_in_a_loop():
    async def main():
        asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, print)
        terminated_while_stuck()

    asyncio.run(main())


def saves_on_sigterm():
    def save(*_):
        with job.checkpoint(0):
            say("saved")
        sys.exit(0)

    signal.signal(signal.SIGTERM, save)
    terminated()


ACTIONS = [fork, process, terminated_process, pool, executor, threads, command, handled_signal, event_loop]
ACTIONS += [own_wakeup_file]
ENDINGS = [returns, raises, exits, interrupted, terminated, terminated_while_stuck, terminated_in_a_loop]
ENDINGS += [saves_on_sigterm]

if __name__ == "__main__":
    sys.excepthook = lambda kind, *_: say(kind.__name__)
    with job:
        for step, action in enumerate(random.choices(ACTIONS, k=4)):
            job.step(step)
            say(action.__name__, action(), random.random())
        ending = random.choice(ENDINGS)
        say("ending", ending.__name__)
        ending()
