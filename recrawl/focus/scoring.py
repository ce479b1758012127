"""The workdir's scorer: the trained classifier, or a function of the user's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.extras import user_function
from recrawl.focus import PageText
from recrawl.focus.classifier import Classifier
from recrawl.settings import FocusSettings
from recrawl.storage import Run
from recrawl.terminal import log

Scorer = Callable[[PageText], float]


def check(settings: FocusSettings) -> None:
    if bool(settings.on_topic) != bool(settings.off_topic):
        raise RecrawlError("focus.on_topic and focus.off_topic must be given together.")
    if settings.scorer and settings.on_topic:
        raise RecrawlError("focus.scorer takes the place of the example folders. Give only one.")


def scorer_of(run: Run) -> Scorer | None:
    settings = run.settings.focus
    if settings.scorer:
        function = user_function("focus.scorer", settings.scorer)
        return partial(_checked, settings.scorer, function, run.workdir.scorer_mark)
    return Classifier.load(run.workdir.classifier_file).score if settings.on_topic else None


def _checked(path: str, scorer: Scorer, mark: Path, page: PageText) -> float:
    try:
        score = float(scorer(page))
        if not 0 <= score <= 1:
            raise ValueError(f"the score {score} is not from 0 to 1")
    except Exception as error:
        log.debug("The scorer failed", exc_info=True)
        mark.touch()  # The next run then takes an edit for the mending that it was asked for.
        raise RecrawlError(
            f"{path} failed on {page.url}: {error!r}. The log has the traceback. Mend it, and the "
            "same command resumes."
        ) from None
    return score
