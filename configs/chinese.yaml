# Chinese dialogue. The sample is model-written; give a larger corpus with --data.
# Subwords need no word segmenter. For a GBK file, add --set data.encoding=gbk.
data:
  train: ../data/chinese-sample.txt
