"""Writes reference.json: scikit-learn's answers, which the tests compare ours with."""
import json
import pathlib

import numpy as np
import sklearn
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as k

NOISE = 0.04
# By name: the number of inputs, the kernel, and scikit-learn's index of each of our hyperparameters.
CASES = {
    "eq": (1, 1.7 * k.RBF(0.6), [0, 1]),
    "eq-ard": (3, 0.8 * k.RBF([0.5, 1.1, 2.0]), [0, 1, 2, 3]),
    "matern12": (2, k.Matern([0.7, 1.3], nu=0.5), [0, 1]),
    "matern32": (2, k.Matern(0.9, nu=1.5), [0]),
    "matern52": (2, k.Matern([0.7, 1.3], nu=2.5), [0, 1]),
    "rational-quadratic": (2, k.RationalQuadratic(0.8, alpha=1.5), [0, 1]),
    "weakly-periodic": (1, k.RBF(1.5) * k.ExpSineSquared(0.9, periodicity=0.7), [0, 2, 1]),
    "linear": (2, 0.5 * k.DotProduct(0.0, "fixed") + k.ConstantKernel(2.0) + k.RBF(0.4), [0, 1, 2]),
}

rng = np.random.default_rng(0)
cases = {}
for name, (dim, kernel, order) in CASES.items():
    x, at = rng.uniform(-2, 2, (20, dim)).round(3), rng.uniform(-2, 2, (4, dim)).round(3)
    y = (np.sin(2 * x).sum(1) + 0.2 * rng.normal(size=20)).round(3)
    fit = GaussianProcessRegressor(kernel + k.WhiteKernel(NOISE), alpha=0, optimizer=None).fit(x, y)
    mean, cov = fit.predict(at, return_cov=True)
    evidence, gradient = fit.log_marginal_likelihood(fit.kernel_.theta, eval_gradient=True)
    best = GaussianProcessRegressor(fit.kernel_, alpha=0).fit(x, y).log_marginal_likelihood_value_
    arrays = {"X": x, "Y": y, "At": at, "Mean": mean, "Covariance": cov, "Gradient": gradient[order + [-1]]}
    cases[name] = {"Dim": dim, "Evidence": evidence, "Fitted": best} | {key: a.ravel().tolist() for key, a in arrays.items()}
reference = {"Version": sklearn.__version__, "NoiseVariance": NOISE, "Cases": cases}
pathlib.Path(__file__).with_name("reference.json").write_text(json.dumps(reference) + "\n")
