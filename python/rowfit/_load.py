"""Opening a model of any kind."""

from rowfit._classifier import PerceptronClassifier
from rowfit._kmeans import KMeans, SphericalKMeans
from rowfit._library import c
from rowfit._mf import MatrixFactorization
from rowfit._model import Model
from rowfit._options import read_options
from rowfit._recommender import Recommender
from rowfit._rfn import RFN
from rowfit._tagger import Tagger
from rowfit._texts import PathLike

AnyEstimator = Recommender | MatrixFactorization | KMeans | SphericalKMeans | PerceptronClassifier | Tagger | RFN
KINDS: dict[str, type[AnyEstimator]] = {
    "recommender": Recommender,
    "mf": MatrixFactorization,
    "euclidean": KMeans,
    "cosine": SphericalKMeans,
    "classifier": PerceptronClassifier,
    "tagger": Tagger,
    "rfn": RFN,
}


def load(path: PathLike) -> AnyEstimator:
    """Loads a model file that `save` or the command line wrote, and returns a fitted estimator of its kind.

    Ids and labels keep their types.
    """
    model = Model.load(path)
    kind = read_options("kmeans", c.model_options(model, None))["metric"] if model.kind == "kmeans" else model.kind
    return KINDS[kind]._from_model(model)
