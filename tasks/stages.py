"""A Luigi task for each of the library's stages."""

from recrawl.runs.kinds import REQUESTS
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir
from tasks import crawl  # noqa: F401  It defines the task Crawl.
from tasks.base import StageTask


def task_for(stage: Stage, workdir: Workdir, run_id: str) -> StageTask:
    return _tasks()[stage.task](str(workdir.root), **stage.arguments, run_id=run_id)


def _tasks() -> dict[str, type[StageTask]]:
    return {task.__name__: task for task in StageTask.__subclasses__()}


# Luigi passes a task between processes by the name of its class, so each stage needs a class.
_PLAIN_TASKS = [
    type(stage.task, (StageTask,), {"stage": stage, "__module__": __name__})
    for request in REQUESTS.values()
    for stage in request.stages
    if stage.task not in _tasks()
]
