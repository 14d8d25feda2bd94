"""Convert GloVe's text files to word2vec's, which differ only by a header."""

import argparse

from fastembed.files.streams import File
from fastembed.vectors.keyed import KeyedVectors

__all__ = ["get_glove_info", "glove2word2vec"]


def get_glove_info(glove_file_name: File) -> tuple[int, int]:
    """Return the number of vectors in a GloVe file, and their size.

    Parameters
    ----------
    glove_file_name : path or file
        GloVe's text, with a word and its values on each line. All of it is read.
    """
    wv = KeyedVectors.load_word2vec_format(glove_file_name, no_header=True)
    return len(wv), wv.vector_size


def glove2word2vec(glove_input_file: File, word2vec_output_file: File) -> tuple[int, int]:
    """Write a GloVe file in word2vec's text format, which adds a header line.

    ``KeyedVectors.load_word2vec_format(path, no_header=True)`` opens a GloVe file as it is.

    Parameters
    ----------
    glove_input_file : path or file
        GloVe's text, with a word and its values on each line.
    word2vec_output_file : path or file
        Where to write the result.

    Returns
    -------
    count, vector_size : int
        The number of vectors, and the number of values in each.
    """
    wv = KeyedVectors.load_word2vec_format(glove_input_file, no_header=True)
    wv.save_word2vec_format(word2vec_output_file)
    return len(wv), wv.vector_size


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-i", "--input", required=True, help="the GloVe file")
    parser.add_argument("-o", "--output", required=True, help="the word2vec file to write")
    options = parser.parse_args()
    glove2word2vec(options.input, options.output)
