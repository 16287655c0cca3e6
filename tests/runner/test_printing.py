import ctypes
import os
import sys
import threading

from processes import python
from support import book, predict

from pamir_sql import evaluate

OPTIONS = {"lag": 20, "k_refit": 500, "verbose": False, "on_error": "raise"}


def test_a_model_prints_to_stderr_and_another_thread_as_before(memory, capsys):
    stdout, asked, printed = sys.stdout, threading.Event(), threading.Event()

    def bystander():
        asked.wait(60)
        print("the bystander")
        printed.set()

    def chatty(X_train, y_train, X_test):
        print("the model")
        asked.set()
        assert printed.wait(60)
        return predict(X_train, y_train, X_test)

    threading.Thread(target=bystander).start()
    evaluate(chatty, book(), warehouse=memory, **OPTIONS)
    out, err = capsys.readouterr()
    assert (out, set(err.splitlines())) == ("the bystander\n", {"the model"})
    assert sys.stdout is stdout


def test_all_that_a_worker_prints_goes_to_stderr(memory, capfd):
    def chatty(X_train, y_train, X_test):
        print("python")
        os.write(1, b"descriptor\n")
        ctypes.CDLL(None).puts(b"buffered")
        return predict(X_train, y_train, X_test)

    evaluate(chatty, book(), n_jobs=2, warehouse=memory, **OPTIONS)
    out, err = capfd.readouterr()
    assert (out, set(err.splitlines())) == ("", {"python", "descriptor", "buffered"})


EVERY_WAY_TO_PRINT = """
import ctypes, os, sys
from pamir_sql.runner.printing import process_prints_to_stderr

kept = sys.stdout
print("before")
with process_prints_to_stderr():
    print("python")
    print("kept", file=kept)
    os.system("echo child")
    ctypes.CDLL(None).puts(b"buffered")
print("after")
"""


def test_a_process_of_our_own_keeps_its_stdout_clean():
    with python(EVERY_WAY_TO_PRINT) as process:
        out, err = process.communicate()
    assert out == "before\nafter\n"
    assert set(err.splitlines()) == {"python", "kept", "child", "buffered"}
