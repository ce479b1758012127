"""Trains the classifier on two folders of example pages."""

import mimetypes
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from recrawl.checkpoints.publish import publish_json
from recrawl.errors import RecrawlError
from recrawl.extras import from_extra
from recrawl.focus import PageText
from recrawl.focus.classifier import Classifier, words
from recrawl.storage import Run, Step, Work
from recrawl.terminal import log
from recrawl.web.outcomes import Detail
from recrawl.web.pages import read_page
from recrawl.web.responses import Response

_MAX_TERMS = 50_000
_FOLDS = 5


class TrainClassifier(Step):
    name = "training"
    writes = ("checkpoints/classifier.json",)

    def applies(self, run: Run) -> bool:
        return bool(run.settings.focus.on_topic)

    def make(self, work: Work) -> None:
        on, off = (_examples_in(work.run, name) for name in ("on_topic", "off_topic"))
        sizes = f"{len(on):,}", f"{len(off):,}"
        log.info("Learning from pages: %s on topic and %s off topic", *sizes)
        publish_json(work.draft(work.run.workdir.classifier_file), _fitted(on, off))

    def can_redo(self, run: Run) -> bool:
        """All pages must be scored alike, whatever is edited in the folders or in this code."""
        return False

    def is_whole(self, run: Run) -> bool:
        """Whether pages may have been scored with the stored classifier, and that can be read."""
        with suppress(msgspec.DecodeError, FileNotFoundError):
            return bool(run.source.fingerprint and Classifier.load(run.workdir.classifier_file))
        return False


TRAIN_CLASSIFIER = TrainClassifier()


def _examples_in(run: Run, name: str) -> list[PageText]:
    folder = run.settings[f"focus.{name}"]
    if not (examples := [*_examples(Path(folder), run.settings.crawl.max_bytes)]):
        raise RecrawlError(f"focus.{name} is {folder}, which holds no HTML or text with words.")
    return examples


def _fitted(on: list[PageText], off: list[PageText]) -> Classifier:
    text, linear, selection = (
        from_extra("focus", f"sklearn.{module}")
        for module in ("feature_extraction.text", "linear_model", "model_selection")
    )
    vectorizer = text.TfidfVectorizer(analyzer=words, sublinear_tf=True, max_features=_MAX_TERMS)
    features, labels = vectorizer.fit_transform(on + off), [1] * len(on) + [0] * len(off)
    model = linear.LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
    if min(len(on), len(off)) >= _FOLDS:
        scores = selection.cross_val_score(
            model, features, labels, cv=_FOLDS, scoring="balanced_accuracy"
        )
        log.info("Of examples that it has not seen, it gets %.0f%% right.", 100 * scores.mean())
    model.fit(features, labels)
    numbers = zip(vectorizer.idf_.tolist(), model.coef_[0].tolist(), strict=True)
    terms = dict(zip(vectorizer.get_feature_names_out().tolist(), numbers, strict=True))
    return Classifier(bias=float(model.intercept_[0]), terms=terms)


def _examples(folder: Path, max_bytes: int) -> Iterator[PageText]:
    """The pages in a folder, read as a crawl would read them."""
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        if any(name.startswith(".") for name in path.relative_to(folder).parts):
            continue
        media_type = mimetypes.guess_type(path)[0] or ""
        with path.open("rb") as file:
            response = Response(200, {"content-type": media_type}, file.read(max_bytes))
        if not (media_type or response.is_html or b"\0" in response.body):
            response = Response(200, {"content-type": "text/plain"}, response.body)
        page = read_page("http://file.example/", Detail.HTML, response, now=0, keeps_content=True)
        example = PageText(str(path), page.title or "", page.content.text if page.content else "")
        if words(example):
            yield example
