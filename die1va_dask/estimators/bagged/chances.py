import numpy as np
def feature_chances(values, labels, names, rng):
    return np.ones(len(values))
