"""The engine behind `fastembed.fasttext`: reading examples, training, predicting and scoring."""
