"""The library shares its process with other code and other callers."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from termnmt import Cancelled
from termnmt.models.threads import run_all

CPU = torch.device("cpu")
_USE_THE_LIBRARY = """
import ctypes, gc, json, os, random, sys, threading, warnings
import numpy, pandas, sacrebleu, sentencepiece, torch, torch.distributed, torch.optim.swa_utils

def settings():
    new_thread = []
    thread = threading.Thread(target=lambda: new_thread.append(torch.get_num_threads()))
    thread.start()
    thread.join()
    return {
        "environment": {name: value for name, value in os.environ.items() if "CACHE_CAPACITY" in name},
        "threads": [torch.get_num_threads(), *new_thread],
        "gc": [gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()],
        "warnings": [str(rule) for rule in warnings.filters if "Sparse" in str(rule) or not rule[1]],
        "cudnn": torch.backends.cuda.cudnn_sdp_enabled(),
        "seeds": [hash(random.getstate()), torch.get_rng_state().tolist()],
        "numpy's seed": numpy.random.get_state()[1].tolist(),
    }

before = settings()
sys.addaudithook(lambda event, args: event == "ctypes.dlsym" and "mallopt" in args and os._exit(3))
import termnmt
termnmt.train(sys.argv[1], sys.argv[2], steps=2, langs="en-de")
termnmt.Translator.load(sys.argv[2]).translate(["The cat."], {"cat": "Katze"})
print(json.dumps([before, settings()]))
"""


def test_training_and_translating_leave_the_process_as_it_was(tmp_path):
    (tmp_path / "pairs.txt").write_text("The cat.\tDie Katze.\nThe dog.\tDer Hund.\n")
    command = [sys.executable, "-c", _USE_THE_LIBRARY, tmp_path / "pairs.txt", tmp_path / "model"]
    before, after = json.loads(subprocess.check_output(command))
    assert after == before


def test_a_short_call_does_not_wait_for_a_long_one():
    started, released = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as caller:
        long_call = caller.submit(run_all, lambda _: started.set() or released.wait(30), range(20), CPU)
        started.wait()
        run_all(lambda _: released.set(), [0], CPU)
        assert all(long_call.result())


def test_cancelling_stops_a_search_under_way(translator):
    class SetOnTheThirdLook(threading.Event):
        looks = 0

        def is_set(self):
            self.looks += 1
            return self.looks >= 3

    cancel = SetOnTheThirdLook()
    with pytest.raises(Cancelled):
        translator.translate(["The doctor is in the office."], cancel=cancel)
    assert cancel.looks == 3
