"""Ten simulated people browsing at once, for 1,000 interactions.

python benchmarks/crowd.py WORKSPACE

Each holds its own session over the browser's WebSocket protocol, and asks for another image, class
or method after a pause of 1 to 3 seconds. The time runs until the whole page has arrived; ten real
browsers on the same two cores would measure mostly themselves.
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

from harness import Run, free_port, print_machine, print_times, running, wait_for_port
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from explorer.methods.registry import METHODS
from explorer.workspace.workspace import Workspace

PEOPLE, INTERACTIONS = 10, 1000
PAGES = ("images", "images", "images", "concepts", "concepts", "parsimony")


def ask(socket: ClientConnection, page: str, query: dict[str, str]) -> tuple[float, int]:
    """Milliseconds until the page is complete, and how many errors it shows."""
    request, errors, start = BackMsg(), 0, time.perf_counter()
    request.rerun_script.page_name, request.rerun_script.query_string = page, urlencode(query)
    socket.send(request.SerializeToString())
    while not (reply := ForwardMsg.FromString(socket.recv(decode=False))).HasField(
        "script_finished"
    ):
        element = reply.delta.new_element
        errors += element.HasField("exception") or element.alert.format == Alert.ERROR
        errors += reply.HasField("page_not_found")
    return 1000 * (time.perf_counter() - start), errors


def browse(workspace: Workspace, run: Run, port: int, seed: int) -> list[tuple[float, int, float]]:
    chance, images, results = random.Random(seed), workspace.images, []
    with connect(f"ws://127.0.0.1:{port}/_stcore/stream", max_size=None, proxy=None) as socket:
        for _ in range(INTERACTIONS // PEOPLE):
            time.sleep(chance.uniform(1, 3))
            query = {
                "image": images.names[chance.choice(images.held_out.tolist())],
                "class": chance.choice(images.classes),
                "method": chance.choice(METHODS).name,
            }
            results.append((*ask(socket, chance.choice(PAGES), query), run.resident_gb))
    return results


def main(workspace: Workspace) -> None:
    port = free_port()
    with running("serve", "-w", workspace.folder, "--port", port) as run:
        wait_for_port(run, port)
        with ThreadPoolExecutor(PEOPLE) as pool:
            people = list(pool.map(lambda seed: browse(workspace, run, port, seed), range(PEOPLE)))
    times, errors, _ = zip(*(result for person in people for result in person), strict=True)
    print_times(f"{PEOPLE} people at once", times)
    print(f"Errors: {sum(errors)}. Peak memory: {run.peak_gb:.2f} GB.")
    quarters = [people[0][part * len(people[0]) // 4 - 1][2] for part in range(1, 5)]
    print("Memory after each quarter:", ", ".join(f"{each:.2f} GB" for each in quarters))


if __name__ == "__main__":
    print_machine()
    main(Workspace(Path(sys.argv[1])))
