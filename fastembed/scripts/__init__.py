"""gensim's path to `glove2word2vec`."""
