"""The process that fits stars for one thread of a Dask worker. Messages are pickles on its standard streams."""

import gc
import os
import pickle
import queue
import signal
import threading

from survey.environment import GARBAGE_THRESHOLD


def main() -> None:
    gc.set_threshold(GARBAGE_THRESHOLD)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver to act on
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not land among the replies
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    def reply(value: object) -> None:
        replies.write(pickle.dumps(value))
        replies.flush()

    try:
        recipe = pickle.loads(requests.get())
    except Exception as error:
        reply(f"{type(error).__name__}: {error}")
        return
    reply(None)
    while True:
        reply(pickle.loads(requests.get()).run(recipe))


def _listen(requests: "queue.SimpleQueue[bytes]") -> None:
    """Also ends the process when its parent dies, even in the middle of a fit."""
    try:
        with os.fdopen(os.dup(0), "rb") as stream:
            while True:
                requests.put(pickle.load(stream))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
