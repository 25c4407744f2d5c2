"""Does median regression beat least squares when the errors have heavy tails?"""

import statsmodels.api as sm

import simlab

grid = {"df": [2.5, 5, 30], "n": [50]}
reps = 1000


def median_slope(y, x):
    fit = sm.QuantReg(y, sm.add_constant(x)).fit()
    return fit.params[1], fit.bse[1], fit.df_resid


def trial(rng, n, df):
    x = rng.normal(n)
    y = 1 + 0.5 * x + rng.student_t(n, df=df)
    return {
        "OLS": simlab.ols(y, [x]).estimate(1, truth=0.5),
        "median": simlab.each(median_slope, y, x, truth=0.5),
    }
