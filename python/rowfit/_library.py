"""librowfit, and the types of its functions."""

import ctypes
import importlib.util
import os
from pathlib import Path
from typing import Any

import numpy as np

from rowfit import _structs


class Pointer:
    """Passes an array or a struct by its address, and anything else as ctypes would."""

    @staticmethod
    def from_param(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return ctypes.c_void_p(value.ctypes.data)
        return ctypes.byref(value) if isinstance(value, ctypes.Structure) else ctypes.c_void_p.from_param(value)


ARGUMENTS = {
    "p": Pointer,
    "a": ctypes.c_void_p,  # A plain address, which is passed several times faster.
    "i": ctypes.c_int,
    "u": ctypes.c_uint32,
    "U": ctypes.c_uint64,
    "q": ctypes.c_int64,
    "f": ctypes.c_float,
    "V": _structs.Vector,
    "T": _structs.GivenText,
    "R": ctypes.POINTER(_structs.GivenVector),
}
RESULTS = ARGUMENTS | {"v": None, "p": ctypes.c_void_p, "s": ctypes.c_char_p, "d": ctypes.c_double, "T": _structs.Text}

# Each is a name, a letter for the result, and one for each argument.
SIGNATURES = """
    version s: option_set i:ppUpp option_get s:ppUp
    error_option s:p error_errno i:p
    context_create i:ppp context_free v:p context_cancel v:p
    list_create i:pUpp list_count U:p list_at T:pU list_free v:p
    model_load i:pppp model_save i:ppp model_free v:p model_kind s:p model_options p:pp model_feature_options p:p
    model_set_value_type i:ppip path_format_version q:p
    model_tensor p:pp model_content i:p model_columns U:p model_column_name T:pU
    matrix_read i:ppUpipp matrix_from_dense i:ppUUpp matrix_from_csr i:pppp matrix_from_documents i:ppUpp
    matrix_free v:p matrix_storage i:p matrix_rows U:p matrix_columns U:p matrix_summarize v:ppp matrix_get_block i:pppp
    matrix_get_sparse i:ppppp matrix_row_names p:p matrix_column_names p:p matrix_set_column_names i:ppp
    matrix_labels U:p matrix_label T:pUU matrix_set_labels i:ppp matrix_take_rows i:pppUpp
    matrix_set_label_lists i:pppp matrix_set_weights i:ppp matrix_spill i:ppp features_make i:ppppp
    ratings_read i:ppUppp ratings_read_counts i:ppUppp ratings_from_arrays i:ppppUpp ratings_from_counts i:ppppUpp
    ratings_read_history i:ppUppp ratings_free v:p ratings_count U:p ratings_visit i:ppppp
    ratings_read_events i:ppUppp ratings_are_counts i:p ratings_times p:p recommender_train i:pppppp
    mf_train i:ppppppp mf_predict i:ppppUpp mf_evaluate i:ppppp mf_evaluate_ranking i:ppppppp
    mf_fold_in i:ppppp mf_predict_files i:pppUpppp mf_recommend i:ppppUpppp mf_similar i:pppUpppp
    kmeans_train i:pppppppp kmeans_predict i:pppppp kmeans_transform i:ppppp kmeans_evaluate i:ppppp
    matrix_from_frame i:ppppp ratings_from_frame i:pppipp ratings_find_columns i:ppipp
    kmeans_centroids i:pppp kmeans_clusters U:p kmeans_top_columns U:pUUpp kmeans_cluster_size U:pU
    kmeans_read_texts i:pppp
    kmeans_choose i:ppppppUppp kmeans_word T:pUUp kmeans_example T:pUUp matrix_from_float16 i:ppUUpp
    perceptron_labels U:p perceptron_top_features U:pUUpp perceptron_weights i:pppp
    evaluation_label p:pU evaluation_confusion p:pU evaluation_free v:p classifier_cross_validate i:ppppUpp
    classifier_train i:pppppppp classifier_evaluate i:ppppp
    sentences_read i:ppUppp sentences_create i:pUpUpp sentences_free v:p sentences_count U:p sentences_tokens U:p
    sentences_width U:p sentences_word_column U:p sentences_tag_column U:p sentences_start U:pU sentences_field T:pUU
    tagger_train i:pppppppp tagger_predict i:ppppp tagger_evaluate i:ppppp tagger_feature_name U:pUpU
    rfn_train i:ppppppppp rfn_transform i:pppppp rfn_reconstruct i:pppppp rfn_evaluate i:pppppp
    rfn_biclusters i:pppppppp rfn_weights i:pppp rfn_units U:p rfn_top_columns U:pUUpp
    frame_from_arrow i:pppp frame_free v:p column_texts i:ppp sentences_from_frame i:ppppp duckdb_set_path v:p
    predictor_create i:ppippp predictor_free v:p results_column p:aU candidates_create i:ppppp candidates_free v:p
    predict_text i:aTaa predict_vector i:aRaa predict_tokens i:aaUUaa predict_pair i:aTTaa predict_items i:aaaaa
    results_nested p:aU result_text T:aU predict_matrix i:pppp report_figure p:pU report_table p:p report_free v:p
    predict_similar i:aTaaaa predict_reasons i:aaTUaa
    parameters_create i:pUUpp parameters_load i:pppp parameters_save i:ppp parameters_free v:p parameters_grow i:ppUp
    parameters_rows U:p parameters_columns U:p parameters_steps U:p parameters_sum i:piVpp parameters_set i:puufp
    parameters_add_gradient i:pVpp parameters_gradient_square d:p parameters_scale_gradient v:pf
    parameters_clear_gradient v:p parameters_pick i:pUppp parameters_step i:pfp
    vectors_read i:ppppp vectors_free v:p vectors_count U:p vectors_dim U:p vectors_word T:pU vectors_table p:p
    embed i:ppppppp embedded_from_tokens i:ppUUpUUpp embedded_from_matrix i:ppUpp embedded_load i:pppp
    embedded_save i:pppp embedded_reshape i:ppUpp embedded_slice i:ppppp embedded_dim U:p embedded_slots U:p
    embedded_vectors U:p embedded_bytes U:p embedded_fill i:ppfp embedded_copy i:pUUppp embedded_compact i:pp
    embedded_nonzeros i:pppp embedded_row_sums i:pppp embedded_column_sums i:pppp
    embedded_multiply i:pppUpp embedded_multiply_transposed i:pppUpp
"""
_words = SIGNATURES.split()
PROTOTYPES = dict(zip(_words[::2], _words[1::2], strict=True))


class Library:
    """Its attributes are the functions, without their prefix. They release the GIL."""

    def __init__(self, folder: Path) -> None:
        self._loaded = ctypes.CDLL(str(folder / "librowfit.so"))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        result, _, arguments = ("p:" if name.endswith("_option_table") else PROTOTYPES[name]).partition(":")
        function = self._loaded[f"rowfit_{name}"]
        function.restype, function.argtypes = RESULTS[result], [ARGUMENTS[letter] for letter in arguments]
        setattr(self, name, function)
        return function


c = Library(Path(os.environ.get("ROWFIT_HOME") or Path(__file__).parent))
__version__: str = c.version().decode()

_duckdb = importlib.util.find_spec("_duckdb")
_duckdb_path = os.fsencode(_duckdb.origin) if _duckdb and _duckdb.origin else None  # The library keeps no copy.
c.duckdb_set_path(_duckdb_path)
