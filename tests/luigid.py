"""A real luigid on loopback, with the shipped settings."""

import json
import os
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.driving import BIN, ROOT, free_port, wait_until

DELAY = 0.2


class Cluster:
    def __init__(self, job):
        self.job = job
        self.processes = []
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        # The shipped settings, but quicker to forget a worker.
        shipped = (ROOT / "luigi.cfg").read_text()
        assert "worker_disconnect_delay = 30\n" in shipped
        config = job.folder / "luigid.cfg"
        config.write_text(shipped.replace("disconnect_delay = 30", "disconnect_delay = 4"))
        place = ["--address", "127.0.0.1", "--port", str(port), "--state-path", "luigid.state"]
        self.luigid = subprocess.Popen(
            [BIN / "luigid", *place],
            cwd=job.folder,
            env=os.environ | {"LUIGI_CONFIG_PATH": str(config)},
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        wait_until(lambda: self.ask("worker_list") is not None, pause=0.1)

    def ask(self, method, **arguments):
        url = f"{self.url}/api/{method}?{urlencode({'data': json.dumps(arguments)})}"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10) as answer:
            return json.load(answer)["response"]
        return None

    def start(self, *arguments, **given):
        given = {"delay": DELAY, "takeover_time": 3, "retries": 0} | given
        self.processes.append(self.job.start("--scheduler-url", self.url, *arguments, **given))
        return self.processes[-1]

    def running_lanes(self):
        tasks = self.ask("task_list", status="RUNNING").values()
        return [task for task in tasks if task["name"] == "recrawl.CrawlLane"]

    def await_lanes(self, number):
        """Until so many of one round have each settled something."""

        def are_busy():
            lanes = [lane for lane in self.running_lanes() if lane["progress_percentage"]]
            return number in Counter(lane["params"]["round"] for lane in lanes).values()

        wait_until(are_busy, pause=0.1)

    def close(self):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.luigid.kill()
        self.luigid.wait()
