"""Fits P(k) = k^-alpha / zeta(alpha, xmin) to a tail, after Clauset, Shalizi and Newman 2009.

The *tail* is the degrees from xmin up. For each candidate xmin, alpha is the maximum-likelihood
estimate, and the xmin whose fit has the least Kolmogorov-Smirnov (KS) distance wins.

The verdict then takes three tests. The tail must span a factor of ten. A log-normal on the same
tail must not fit clearly better, by Vuong's test. And at least a tenth of the samples drawn from
the fit must fit as badly as the data does.

All work is on the histogram of the degrees, so a fit's cost does not grow with the nodes.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.optimize import minimize
from scipy.optimize.elementwise import find_minimum
from scipy.special import log_ndtr, ndtr, zeta

from recrawl.analysis.matrices import Floats, Integers

VERDICTS = {
    "plausible": "A power law is plausible, and a log-normal does not fit clearly better.",
    "log_normal": "A log-normal fits clearly better, so this is no evidence of a power law.",
    "rejected": "The power law fits poorly: samples from a true one lie closer to their fit.",
    "short_tail": "The tail spans less than a factor of ten, too little to speak of a power law.",
}

_SIGNIFICANCE = 0.1
_MIN_TAIL = 50
_MIN_VALUES = 3
_MAX_XMINS = 100
_ALPHAS = (1.01, 20.0)
_TRIALS = 100
# A sample draws this many values of the tail by their exact chances. Further up, rounding a
# continuous power law is as good.
_EXACT_VALUES = 1000


class LogNormal(Struct):
    mu: float
    sigma: float

    def log_survival(self, values: Floats) -> Floats:
        """Return ln P(K >= k) for each k, where K is the log-normal rounded to whole numbers."""
        logs: Floats = log_ndtr((self.mu - np.log(values - 0.5)) / self.sigma)
        return logs


class PowerLaw(Struct, kw_only=True):
    alpha: float
    xmin: int
    tail: int
    """The number of nodes whose degree is xmin or more."""
    ks_distance: float
    log_normal: LogNormal
    log_likelihood_ratio: float
    """Vuong's normalised ratio. Below 0, the log-normal fits better."""
    ratio_p: float
    goodness_p: float | None = None
    """The share of samples from the fit that fit as badly. None if the verdict did not need it."""
    verdict: str


class _Fit(NamedTuple):
    ks_distance: float
    xmin: float
    alpha: float


def power_law(degrees: Integers, seed: int) -> PowerLaw | None:
    values, counts = _histogram(degrees[degrees > 0])
    if not (fit := _best_fit(values, counts)):
        return None
    tail, weights = values[values >= fit.xmin], counts[values >= fit.xmin]
    rival, rival_logs = _log_normal(tail, weights)
    gains = -fit.alpha * np.log(tail) - np.log(zeta(fit.alpha, fit.xmin)) - rival_logs
    spread = np.sqrt(np.cov(gains, fweights=weights) * weights.sum())
    ratio = float(weights @ gains / spread)
    ratio_p, goodness_p = float(2 * ndtr(-abs(ratio))), None
    if tail[-1] < 10 * fit.xmin:
        verdict = "short_tail"
    elif ratio < 0 and ratio_p < _SIGNIFICANCE:
        verdict = "log_normal"
    else:
        goodness_p = _goodness(values, counts, fit, np.random.default_rng(seed))
        verdict = "plausible" if goodness_p >= _SIGNIFICANCE else "rejected"
    return PowerLaw(
        alpha=fit.alpha,
        xmin=int(fit.xmin),
        tail=int(weights.sum()),
        ks_distance=fit.ks_distance,
        log_normal=rival,
        log_likelihood_ratio=ratio,
        ratio_p=ratio_p,
        goodness_p=goodness_p,
        verdict=verdict,
    )


def _histogram(sample: np.ndarray) -> tuple[Floats, Integers]:
    values, counts = np.unique(sample, return_counts=True)
    return values.astype(float), counts


def _best_fit(values: Floats, counts: Integers) -> _Fit | None:
    from_here = np.cumsum(counts[::-1])[::-1]
    candidates = np.count_nonzero(from_here[: 1 - _MIN_VALUES] >= _MIN_TAIL)
    if not candidates:
        return None
    firsts = np.arange(candidates)
    if candidates > _MAX_XMINS:
        firsts = np.unique(np.geomspace(1, candidates, _MAX_XMINS).round().astype(int)) - 1
    mean_logs = np.cumsum((counts * np.log(values))[::-1])[::-1] / from_here
    fits = []
    for first, alpha in zip(firsts, _alphas(values[firsts], mean_logs[firsts]), strict=True):
        tail, total = values[first:], zeta(alpha, values[first])
        # Both distributions are steps, which lie furthest apart just before or after a value.
        before = zeta(alpha, tail) / total - from_here[first:] / from_here[first]
        after = before - tail**-alpha / total + counts[first:] / from_here[first]
        fits.append(_Fit(float(np.abs([before, after]).max()), values[first], float(alpha)))
    return min(fits)


def _alphas(xmins: Floats, mean_logs: Floats) -> Floats:
    """Return the maximum-likelihood alpha for each xmin, given the mean of ln k over its tail."""

    def loss(alpha: Floats, xmin: Floats, mean_log: Floats) -> Floats:
        losses: Floats = alpha * mean_log + np.log(zeta(alpha, xmin))
        return losses

    # The continuous estimate lies near enough to bracket the minimum, unless that is out of range.
    guess = np.clip(1 + 1 / (mean_logs - np.log(xmins - 0.5)), 1.02, 19.9)
    bracket = (np.maximum(guess / 1.5, _ALPHAS[0]), guess, np.minimum(guess * 2, _ALPHAS[1]))
    found = find_minimum(loss, bracket, args=(xmins, mean_logs), tolerances={"xrtol": 1e-4})
    return np.where(found.success, found.x, guess)


def _log_normal(tail: Floats, weights: Integers) -> tuple[LogNormal, Floats]:
    """Fit a log-normal that is cut off below the tail. Also return each value's log-likelihood."""

    def logs(model: LogNormal) -> Floats:
        upper, lower = model.log_survival(tail), model.log_survival(tail + 1)
        found: Floats = upper + np.log(np.maximum(-np.expm1(lower - upper), 1e-300)) - upper[0]
        return found

    mean = np.average(np.log(tail), weights=weights)
    best = minimize(
        lambda point: -np.average(logs(LogNormal(*point)), weights=weights),
        [mean, 1.0],
        method="Nelder-Mead",
        # As mu falls and sigma grows, a log-normal comes ever closer to a power law.
        bounds=[(-1000, 30), (0.01, 100)],
        options={"fatol": 1e-10, "maxiter": 1000},
    )
    model = LogNormal(*best.x.tolist())
    return model, logs(model)


def _goodness(values: Floats, counts: Integers, fit: _Fit, rng: np.random.Generator) -> float:
    """Return the share of random samples whose own best fit is as bad as the data's.

    A sample follows the data below xmin, and the fitted power law from there on.
    """
    head = values < fit.xmin
    exact = fit.xmin + np.arange(_EXACT_VALUES)
    in_tail = counts[~head].sum() / counts.sum()
    chances = in_tail * exact**-fit.alpha / zeta(fit.alpha, fit.xmin)
    near = np.concatenate([values[head], exact])
    # NumPy gives the last entry whatever chance is left, which is that of values beyond `exact`.
    chances = np.concatenate([counts[head] / counts.sum(), chances, [0]])
    as_bad = 0
    for drawn in rng.multinomial(counts.sum(), chances, _TRIALS):
        far = (exact[-1] + 0.5) * (1 + rng.pareto(fit.alpha - 1, drawn[-1]))
        far_values, far_counts = _histogram(np.minimum(far, 1e12).round())
        occurs = np.flatnonzero(drawn[:-1])
        trial = _best_fit(np.append(near[occurs], far_values), np.append(drawn[occurs], far_counts))
        as_bad += trial is None or trial.ks_distance >= fit.ks_distance
    return as_bad / _TRIALS
